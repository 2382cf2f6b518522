#include "conversion.h"

#include "har_config.h"
#include "har_convert.h"
#include "har_low_pass.h"
#include "motion_sensor.h"

static struct {
    uint32_t seen, phase, clipped;
    int16_t history[HAR_CONVERT_CHANNELS * 3];
#if HAR_FILTERS
    int32_t filled;
    int16_t rows[HAR_FILTER_LENGTH * HAR_BLOCK_CHANNELS];
#endif
} conversion;

void conversion_start(void)
{
    conversion.seen = conversion.phase = conversion.clipped = 0;
#if HAR_FILTERS
    conversion.filled = 0;
#endif
}

uint32_t conversion_clipped(void)
{
    return conversion.clipped;
}

static int resample(const int16_t *sample, int16_t *converted)
{
    static const uint8_t sources[HAR_CONVERT_CHANNELS] = HAR_CONVERT_SOURCES;
    static const int32_t gains[HAR_CONVERT_CHANNELS] = HAR_CONVERT_GAINS;

    return har_convert_push(sample, converted, conversion.history, &conversion.seen,
                            &conversion.phase, &conversion.clipped, sources, gains,
                            HAR_CONVERT_CHANNELS, HAR_CONVERT_STEP, HAR_CONVERT_PHASES);
}

#if HAR_FILTERS
/* The filter would hide a short spell at the sensor's limit, so this counts those itself. */
int conversion_push(const int16_t *sample, int16_t *converted)
{
    static const int16_t taps[HAR_FILTER_LENGTH] = HAR_FILTER_TAPS;
    const int16_t *const powered = sample + HAR_BLOCK_FIRST_CHANNEL;
    const uint32_t clipped = conversion.clipped;
    int16_t filtered[MOTION_SENSOR_CHANNELS];

    const int is_due = har_low_pass_push(powered, filtered + HAR_BLOCK_FIRST_CHANNEL, &conversion.filled,
                                         conversion.rows, taps, HAR_FILTER_LENGTH, HAR_FILTER_FACTOR,
                                         HAR_BLOCK_CHANNELS) &&
                       resample(filtered, converted);
    for (int c = 0; c < HAR_BLOCK_CHANNELS; c++) {
        if (powered[c] >= HAR_SENSOR_LIMIT || powered[c] <= -HAR_SENSOR_LIMIT) {
            conversion.clipped = clipped + 1;
        }
    }
    return is_due;
}
#else
int conversion_push(const int16_t *sample, int16_t *converted)
{
    return resample(sample, converted);
}
#endif
