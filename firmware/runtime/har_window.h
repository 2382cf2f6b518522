/* The window buffer: it collects a stream's rows, and says when they are a window.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_WINDOW_H
#define HAR_WINDOW_H

#include "har_arith.h"

/* Adds a row to window[length][channels], and returns whether that is now full. It stays as it is until the
 * next push. `filled` counts its rows, and is negative while rows between two windows are skipped. */
HAR_INLINE int har_window_push(const int16_t *row, int32_t *filled, int16_t *window, int length, int stride,
                               int channels)
{
    int32_t rows = *filled;
    if (rows == length) {
        /* Sliding the overlap down once a window costs less than indexing a ring in every operator. */
        rows = length - stride;
        HAR_UNROLL(4)
        for (int i = 0; i < (length - stride) * channels; i++) {
            window[i] = window[i + stride * channels];
        }
    }
    if (stride <= length || rows >= 0) {
        for (int c = 0; c < channels; c++) {
            window[rows * channels + c] = row[c];
        }
    }
    *filled = rows + 1;
    return rows + 1 == length;
}

#endif
