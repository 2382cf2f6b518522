/* Operators from int16 sensor counts to int8 activations, and the mean over time of either.
 * Tensors are [time][channel]. The model defines har_activation_t, the type that holds an int8 value.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_FRONTEND_H
#define HAR_FRONTEND_H

#include "har_arith.h"

/* Each channel's rounded mean over at most 32,768 rows. Counting from -32768 keeps the sum unsigned,
 * where division rounds down. */
#define HAR_DEFINE_MEAN(name, type)                                                                          \
    HAR_INLINE void name(const type *x, type *mean, int time, int channels)                                  \
    {                                                                                                        \
        HAR_UNROLL(1)                                                                                        \
        for (int c = 0; c < channels; c++) {                                                                 \
            uint32_t sum = (uint32_t)time * 32768u + (uint32_t)time / 2;                                     \
            const type *sample = x + c;                                                                      \
            HAR_UNROLL(8)                                                                                    \
            for (int t = 0; t < time; t++) {                                                                 \
                const int32_t value = sample[t * channels];                                                  \
                sum += (uint32_t)value;                                                                      \
            }                                                                                                \
            mean[c] = (type)((int32_t)(sum / (uint32_t)time) - 32768);                                       \
        }                                                                                                    \
    }

HAR_DEFINE_MEAN(har_mean_counts, int16_t)
HAR_DEFINE_MEAN(har_mean_activations, har_activation_t)

#define HAR_COMPANDER(channels)                                                                              \
    struct {                                                                                                 \
        int8_t table[1024];                                                                                  \
        int16_t multiplier[channels];                                                                        \
    }

/* y = table[fine + coarse]: the scaled distance from the mean, saturated to nine bits at full resolution
 * and again at a sixteenth. */
HAR_INLINE void har_compand(const int16_t *x, const int16_t *mean, har_activation_t *y, int time, int channels,
                            const int16_t *multiplier, int shift, const int8_t *table)
{
    const int8_t *middle = table + 512;
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c++) {
        const int32_t gain = multiplier[c];
        const int32_t offset = har_half(shift) - mean[c] * gain;
        HAR_UNROLL(4)
        for (int t = 0; t < time; t++) {
            const int32_t scaled = x[t * channels + c] * gain + offset;
            y[t * channels + c] = middle[har_saturate(scaled >> shift, 256) + har_saturate(scaled >> (shift + 4), 256)];
        }
    }
}

/* y[t][c] = (x[t][source[c]] - centre[c]) * multiplier[c] / 2^shift, rounded and saturated to int8. */
HAR_INLINE void har_standardise(const int16_t *x, har_activation_t *y, int time, int x_channels, int y_channels,
                                const int16_t *source, const int16_t *centre, const int16_t *multiplier, int shift)
{
    HAR_UNROLL(1)
    for (int c = 0; c < y_channels; c++) {
        const int16_t *sample = x + source[c];
        const int32_t gain = multiplier[c];
        const int32_t offset = har_half(shift) - centre[c] * gain;
        HAR_UNROLL(4)
        for (int t = 0; t < time; t++) {
            y[t * y_channels + c] = (har_activation_t)har_saturate((sample[t * x_channels] * gain + offset) >> shift, 128);
        }
    }
}

#endif
