/* The fused layer in plain C: convolution, requantisation and spline in one pass. har_conv_m4.h is the
 * same in assembly, and reads the same constants.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_CONV_H
#define HAR_CONV_H

#include "har_arith.h"

/* The constants of two neighbouring output channels, A and B, in the order that the kernel reads them.
 * weight[k] is 256 * A's weight + B's, with a zero added if `taps` is odd. A layer with an odd number of
 * channels ends on a pair that overlaps the one before. */
#define HAR_PAIR(taps, points)                                                                               \
    struct {                                                                                                 \
        int32_t bias[2];                                                                                     \
        int16_t weight[((taps) + 1) / 2 * 2];                                                                \
        int32_t multiplier[2];                                                                               \
        int8_t table[2][points];                                                                             \
    }

/* The same for a layer with no splines. */
#define HAR_LINEAR_PAIR(taps)                                                                                \
    struct {                                                                                                 \
        int32_t bias[2];                                                                                     \
        int16_t weight[((taps) + 1) / 2 * 2];                                                                \
        int32_t multiplier[2];                                                                               \
    }

typedef struct {
    int positions; /* output rows */
    int channels;  /* output channels */
    int taps;      /* kernel length times input channels */
    int hop;       /* stride times input channels */
    int bits;      /* log2 of the steps between two table entries */
} har_conv_shape_t;

/* Computes pair number `pair` at every position. The tables are null for a layer with no splines. */
static inline void har_conv_pair(const int16_t *x, int16_t *y, har_conv_shape_t shape, int pair,
                                 const int32_t bias[2], const int16_t *weight, const int32_t multiplier[2],
                                 const int8_t *table_a, const int8_t *table_b)
{
    const int channel_b = 2 * pair + 1 < shape.channels ? 2 * pair + 1 : shape.channels - 1;
    const int channel_a = channel_b > 0 ? channel_b - 1 : 0;
    for (int position = 0; position < shape.positions; position++) {
        const int16_t *row = x + position * shape.hop;
        int32_t a = bias[0];
        int32_t b = bias[1];
        for (int k = 0; k < shape.taps; k++) {
            const int32_t weight_a = (weight[k] + 128) >> 8;
            a += weight_a * row[k];
            b += (weight[k] - 256 * weight_a) * row[k];
        }
        a = har_requantize(a, multiplier[0]);
        b = har_requantize(b, multiplier[1]);
        y[position * shape.channels + channel_a] = (int16_t)(table_a ? har_interpolate(table_a, shape.bits, a) : a);
        y[position * shape.channels + channel_b] = (int16_t)(table_b ? har_interpolate(table_b, shape.bits, b) : b);
    }
}

#endif
