/* From a sensor's samples to a model's: axes, units and rate.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_CONVERT_H
#define HAR_CONVERT_H

#include "har_arith.h"

#define HAR_PHASE_BITS 12
#define HAR_GAIN_BITS 16
#define HAR_SENSOR_LIMIT 32700

static inline int32_t har_times_phase(int32_t value, int32_t t)
{
    return (int32_t)(((int64_t)value * t + har_half(HAR_PHASE_BITS)) >> HAR_PHASE_BITS);
}

/* Twice the Catmull-Rom cubic between p1 and p2. */
HAR_INLINE int32_t har_cubic(int32_t p0, int32_t p1, int32_t p2, int32_t p3, int32_t t)
{
    const int32_t cubic = 3 * (p1 - p2) + p3 - p0;
    const int32_t square = 2 * p0 - 5 * p1 + 4 * p2 - p3;
    return 2 * p1 + har_times_phase(p2 - p0 + har_times_phase(square + har_times_phase(cubic, t), t), t);
}

/* Takes one sensor sample, and returns whether y[channels] now holds a model sample, which lags by one to two.
 * y[c] follows x[sources[c]] times gains[c], in Q16, and comes every step / phases samples.
 * The counters start at zero; history[channels][3] need not. `clipped` counts the sensor samples at which the
 * sensor or an output was at its limit. */
HAR_INLINE int har_convert_push(const int16_t *x, int16_t *y, int16_t *history, uint32_t *seen, uint32_t *phase,
                                uint32_t *clipped, const uint8_t *sources, const int32_t *gains, int channels,
                                uint32_t step, uint32_t phases)
{
    const int due = *seen >= 2 && *phase < phases;
    const int32_t t = (int32_t)((*phase << HAR_PHASE_BITS) / phases);
    int at_limit = 0;

    HAR_UNROLL(3)
    for (int c = 0; c < channels; c++, history += 3) {
        const int16_t newest = x[sources[c]];
        if (*seen == 0) {
            history[0] = history[1] = history[2] = newest;
        }
        at_limit |= newest >= HAR_SENSOR_LIMIT || newest <= -HAR_SENSOR_LIMIT;
        if (due) {
            const int64_t twice = har_cubic(history[0], history[1], history[2], newest, t);
            const int64_t value = (twice * gains[c] + har_half(HAR_GAIN_BITS + 1)) >> (HAR_GAIN_BITS + 1);
            y[c] = (int16_t)(value > INT16_MAX ? INT16_MAX : value < INT16_MIN ? INT16_MIN : value);
            at_limit |= y[c] != value;
        }
        history[0] = history[1];
        history[1] = history[2];
        history[2] = newest;
    }
    *clipped += (uint32_t)at_limit;
    if (*seen < 2) {
        ++*seen;
    } else {
        *phase += (due ? step : 0) - phases;
    }
    return due;
}

/* In each of `rows`, y[c] is x[sources[c]] times signs[c]. Returns 1. */
HAR_INLINE int har_turn(const int16_t *x, int16_t *y, const int16_t *sources, const int8_t *signs, int channels,
                        int rows)
{
    for (int row = 0; row < rows; row++, x += channels, y += channels) {
        for (int c = 0; c < channels; c++) {
            y[c] = (int16_t)har_saturate(x[sources[c]] * signs[c], 32768);
        }
    }
    return 1;
}

/* Takes one sample, and returns whether y[channels] now holds the rounded mean of the last `factor`.
 * sums[channels] and `count` start at zero. */
HAR_INLINE int har_average_push(const int16_t *x, int16_t *y, int32_t *sums, int32_t *count, int channels,
                                int32_t factor)
{
    for (int c = 0; c < channels; c++) {
        sums[c] += x[c];
    }
    if (++*count < factor) {
        return 0;
    }
    for (int c = 0; c < channels; c++) { /* raised above zero, where division rounds down */
        y[c] = (int16_t)((sums[c] + 32768 * factor + factor / 2) / factor - 32768);
        sums[c] = 0;
    }
    *count = 0;
    return 1;
}

#endif
