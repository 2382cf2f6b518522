/* The spline pass that follows a CMSIS-NN layer.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_SPLINE_H
#define HAR_SPLINE_H

#include "har_arith.h"

/* Puts x[time][channels] through each channel's table, in place. A table has 256 / 2^bits + 1 entries. */
HAR_INLINE void har_spline(int8_t *x, int time, int channels, const int8_t *tables, int bits)
{
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c++) {
        const int8_t *table = tables + c * ((256 >> bits) + 1);
        HAR_UNROLL(2)
        for (int t = 0; t < time; t++) {
            x[t * channels + c] = (int8_t)har_interpolate(table, bits, x[t * channels + c]);
        }
    }
}

#endif
