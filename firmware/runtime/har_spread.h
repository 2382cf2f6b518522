/* Each channel's mean, size and roughness in a window. har_spread_m4.h has the inner loop in assembly.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_SPREAD_H
#define HAR_SPREAD_H

#include "har_arith.h"

/* For each channel, sums[c][0] is the sum of squares about the mean and sums[c][1] that of the steps to the
 * next row, over `pairs` rows that lie `hop` apart. Differences saturate at int16. */
static inline void har_squares(const int16_t *x, uint64_t (*sums)[2], const int16_t *mean, int channels,
                               int pairs, int hop)
{
    for (int c = 0; c < channels; c++) {
        sums[c][0] = sums[c][1] = 0;
        for (int pair = 0; pair < pairs; pair++) {
            const int16_t *sample = x + pair * hop * channels + c;
            const int32_t motion = har_saturate(sample[0] - mean[c], 32768);
            const int32_t step = har_saturate(sample[channels] - sample[0], 32768);
            sums[c][0] += (uint32_t)(motion * motion);
            sums[c][1] += (uint32_t)(step * step);
        }
    }
}

/* log2(sum / 4 + floor) in Q8, by a parabola between the powers of two. `floor` is at least 1. */
HAR_INLINE int32_t har_log_size(uint64_t sum, uint32_t floor)
{
    const uint32_t low = (uint32_t)(sum >> 2) + floor;
    const uint32_t value = sum >> 34 || low < floor ? UINT32_MAX : low;
    const int whole = har_top_bit(value);
    const int32_t fraction = (int32_t)(value << (31 - whole) >> 23 & 255);
    return 256 * whole + fraction + (fraction * (256 - fraction) * 89 >> 16);
}

/* y holds every channel's mean, then their sizes, then their roughnesses. */
HAR_INLINE void har_spread(uint64_t (*sums)[2], int16_t *y, const int16_t *mean, int channels,
                           const uint32_t *floor)
{
    const int16_t *const end = mean + channels;
    HAR_UNROLL(1)
    for (; mean < end; sums++, y++, floor += 2) {
        const int32_t size = har_log_size((*sums)[0], floor[0]);
        y[0] = *mean++;
        y[channels] = (int16_t)size;
        y[2 * channels] = (int16_t)(har_log_size((*sums)[1], floor[1]) - size);
    }
}

#endif
