/* Whether the wearer has stayed so still that a stream can skip the network.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_STILL_H
#define HAR_STILL_H

#include "har_arith.h"

/* Whether all of x[rows][channels] lie from bottom[c] to bottom[c] + tolerance[c]. */
HAR_INLINE int har_in_box(const int16_t *x, const int32_t *bottom, const int32_t *tolerance, int rows, int channels)
{
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c++) {
        HAR_UNROLL(4)
        for (int row = 0; row < rows; row++) {
            if ((uint32_t)(x[row * channels + c] - bottom[c]) > (uint32_t)tolerance[c]) {
                return 0;
            }
        }
    }
    return 1;
}

/* Centres the box on x[rows][channels], and returns whether they fit in it. Motion ends the search early. */
HAR_INLINE int har_place_box(const int16_t *x, int32_t *bottom, const int32_t *tolerance, int rows, int channels)
{
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c++) {
        int32_t low = INT16_MAX, high = INT16_MIN;
        HAR_UNROLL(1)
        for (int row = rows - 1; row >= 0; row--) {
            const int32_t value = x[row * channels + c];
            low = value < low ? value : low;
            high = value > high ? value : high;
            if (high - low > tolerance[c]) {
                return 0;
            }
        }
        bottom[c] = (low + high - tolerance[c]) >> 1;
    }
    return 1;
}

/* Returns whether the network can skip window[length][channels], whose last `fresh` rows are new.
 * `left` starts at zero, and counts down from `longest` the windows that may be skipped after a calm one. */
HAR_INLINE int har_still(const int16_t *window, int32_t *bottom, int32_t *left, const int32_t *tolerance, int length,
                         int fresh, int channels, int32_t longest)
{
    if (*left > 0 && har_in_box(window + (length - fresh) * channels, bottom, tolerance, fresh, channels)) {
        --*left;
        return 1;
    }
    *left = har_place_box(window, bottom, tolerance, length, channels) ? longest : 0;
    return 0;
}

#endif
