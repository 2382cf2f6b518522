#include "convert.h"

enum { PHASE_BITS = 12, GAIN_BITS = 16, SENSOR_LIMIT = 32700 };

static const uint8_t sources[HAR_CONVERT_CHANNELS] = HAR_CONVERT_SOURCES;
static const int32_t gains[HAR_CONVERT_CHANNELS] = HAR_CONVERT_GAINS;

void convert_init(convert_t *state)
{
    state->seen = state->phase = state->clipped = 0;
}

static int32_t times(int32_t value, int32_t t)
{
    return (int32_t)(((int64_t)value * t + (1 << (PHASE_BITS - 1))) >> PHASE_BITS);
}

/* Twice the Catmull-Rom cubic between p[1] and p[2]. */
static int32_t interpolate(const int16_t p[4], int32_t t)
{
    const int32_t cubic = 3 * (p[1] - p[2]) + p[3] - p[0];
    const int32_t square = 2 * p[0] - 5 * p[1] + 4 * p[2] - p[3];
    return 2 * p[1] + times(p[2] - p[0] + times(square + times(cubic, t), t), t);
}

bool convert_push(convert_t *state, const int16_t *sensor, int16_t out[HAR_CONVERT_CHANNELS])
{
    const bool due = state->seen >= 2 && state->phase < HAR_CONVERT_PHASES;
    const int32_t t = (int32_t)((state->phase << PHASE_BITS) / HAR_CONVERT_PHASES);
    bool clipped = false;

    for (int channel = 0; channel < HAR_CONVERT_CHANNELS; channel++) {
        int16_t *history = state->history[channel];
        const int16_t newest = sensor[sources[channel]];

        for (int age = 0; age < 3; age++) {
            history[age] = state->seen ? history[age + 1] : newest;
        }
        history[3] = newest;
        clipped |= newest >= SENSOR_LIMIT || newest <= -SENSOR_LIMIT;
        if (due) {
            const int64_t value =
                ((int64_t)interpolate(history, t) * gains[channel] + (1 << GAIN_BITS)) >>
                (GAIN_BITS + 1);
            out[channel] = (int16_t)(value > INT16_MAX   ? INT16_MAX
                                     : value < INT16_MIN ? INT16_MIN
                                                         : value);
            clipped |= out[channel] != value;
        }
    }
    state->clipped += clipped;
    if (state->seen < 2) {
        state->seen++;
    } else {
        state->phase += (due ? HAR_CONVERT_STEP : 0) - HAR_CONVERT_PHASES;
    }
    return due;
}
