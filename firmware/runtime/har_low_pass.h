/* The anti-aliasing filter of a device whose sensor has none.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_LOW_PASS_H
#define HAR_LOW_PASS_H

#include "har_arith.h"
#include "har_window.h"

#define HAR_TAP_BITS 14

/* Takes x[channels], and returns whether y[channels] now holds an output, as it does once in `factor` samples.
 * `filled` starts at zero; rows[length][channels] need not. The first sample stands in for those before it. */
HAR_INLINE int har_low_pass_push(const int16_t *x, int16_t *y, int32_t *filled, int16_t *rows, const int16_t *taps,
                                 int length, int factor, int channels)
{
    int is_full;
    do {
        is_full = har_window_push(x, filled, rows, length, 0, channels);
    } while (*filled <= length / 2);
    if (!is_full) {
        return 0;
    }
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c++) {
        int32_t sum = har_half(HAR_TAP_BITS);
        HAR_UNROLL(4)
        for (int i = 0; i < length; i++) {
            sum += taps[i] * rows[i * channels + c];
        }
        y[c] = (int16_t)har_saturate(sum >> HAR_TAP_BITS, 32768);
    }
    har_window_slide(filled, rows, length, factor, channels);
    return 1;
}

#endif
