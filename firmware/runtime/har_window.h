/* The window buffer: it collects a stream's rows, and says when they are a window.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_WINDOW_H
#define HAR_WINDOW_H

#include "har_arith.h"

/* Adds a row to window[length][channels], and returns whether that is now full.
 * `filled` counts its rows, and is negative while rows are skipped, which `skips` says can happen. */
HAR_INLINE int har_window_push(const int16_t *row, int32_t *filled, int16_t *window, int length, int skips,
                               int channels)
{
    const int32_t rows = (*filled)++;
    if (!skips || rows >= 0) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_UNALIGNED)
        if (channels % 2 == 0) {
            __builtin_memcpy(window + rows * channels, row, (unsigned)channels * sizeof *row);
            return rows + 1 == length;
        }
#endif
        /* Every other row of an odd length is unaligned. `volatile` stops a compiler from copying it in words. */
        volatile int16_t *const newest = window + rows * channels;
        HAR_UNROLL(6)
        for (int c = 0; c < channels; c++) {
            newest[c] = ((const volatile int16_t *)row)[c];
        }
    }
    return rows + 1 == length;
}

/* Makes room in a full window once it has been classified. Sliding the overlap down once a window costs less
 * than indexing a ring in every operator. */
HAR_INLINE void har_window_slide(int32_t *filled, int16_t *window, int length, int stride, int channels)
{
    *filled = length - stride;
    HAR_UNROLL(4)
    for (int i = 0; i < (length - stride) * channels; i++) {
        window[i] = window[i + stride * channels];
    }
}

#endif
