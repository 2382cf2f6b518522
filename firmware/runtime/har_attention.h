/* Convolutions within each sensor channel, and a mean over time weighted by attention.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_ATTENTION_H
#define HAR_ATTENTION_H

#include "har_arith.h"

typedef struct {
    int positions; /* output rows */
    int groups;
    int depth;   /* input channels of a group */
    int filters; /* output channels of a group */
    int kernel;
    int stride;
} har_channel_conv_shape_t;

/* x[time][groups][depth] to y[positions][groups][filters]. Every group has weight[filters][kernel][depth]. */
HAR_INLINE void har_channel_conv(const har_activation_t *x, har_activation_t *y, har_channel_conv_shape_t shape,
                                 const int8_t *weight, const int32_t *bias, const int32_t *multiplier)
{
    const int row = shape.groups * shape.depth;

    HAR_UNROLL(1)
    for (int position = 0; position < shape.positions; position++) {
        HAR_UNROLL(1)
        for (int group = 0; group < shape.groups; group++) {
            const har_activation_t *own = x + position * shape.stride * row + group * shape.depth;
            const int8_t *w = weight;
            HAR_UNROLL(1)
            for (int filter = 0; filter < shape.filters; filter++) {
                int32_t sum = bias[filter];
                for (int k = 0; k < shape.kernel; k++) {
                    for (int d = 0; d < shape.depth; d++) {
                        sum += *w++ * own[k * row + d];
                    }
                }
                *y++ = (har_activation_t)har_requantize(sum, multiplier[filter]);
            }
        }
    }
}

/* y[channels] is the mean of x[time][channels] under the softmax of logits[time], times gain plus offset.
 * table[256] holds the exponential; the mean has 4 fraction bits, gain 8 and offset 12. */
HAR_INLINE void har_attend(const har_activation_t *x, const har_activation_t *logits, har_activation_t *y,
                           int time, int channels, const uint8_t *table, const int32_t *gain,
                           const int32_t *offset)
{
    int32_t largest = -128;
    uint32_t total = 0;

    HAR_UNROLL(1)
    for (int t = 0; t < time; t++) {
        largest = logits[t] > largest ? logits[t] : largest;
    }
    HAR_UNROLL(1)
    for (int t = 0; t < time; t++) {
        total += table[largest - logits[t]];
    }
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c++) {
        uint32_t sum = 0; /* of values made positive, so that the division rounds down */
        HAR_UNROLL(1)
        for (int t = 0; t < time; t++) {
            sum += table[largest - logits[t]] * (uint32_t)(x[t * channels + c] + 128);
        }
        const int32_t mean = (int32_t)((16 * sum + total / 2) / total) - 16 * 128;
        y[c] = (har_activation_t)har_saturate((mean * gain[c] + offset[c] + har_half(12)) >> 12, 128);
    }
}

#endif
