/* The cosine head: a projection, and cosines against prototypes.
 * har_cosine_m4.h has the inner loop in assembly.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_COSINE_H
#define HAR_COSINE_H

#include "har_arith.h"

/* An int16 matrix, four rows to a group, in the order that the assembly reads it. */
#define HAR_ROWS(columns)                                                                                    \
    struct {                                                                                                 \
        int32_t bias[4];                                                                                     \
        int16_t weight[(columns) * 4]; /* [pair of columns][row][2] */                                       \
    }

/* One group's four sums. `columns` is even. */
static inline void har_products(const int16_t *x, int32_t *sums, int columns, const int32_t bias[4],
                                const int16_t *weight)
{
    for (int row = 0; row < 4; row++) {
        sums[row] = bias[row];
        for (int k = 0; k < columns; k += 2) {
            sums[row] += weight[4 * k + 2 * row] * x[k] + weight[4 * k + 2 * row + 1] * x[k + 1];
        }
    }
}

/* Each class's best product over the length of (place, lift), in Q15, plus its offset. The products are with
 * Q13 prototypes, `counts` of them a class. */
HAR_INLINE void har_cosines(const int16_t *place, const int32_t *products, int32_t *scores, int rank,
                            int32_t lift, int classes, const uint8_t *counts, const int32_t *offsets)
{
    uint32_t square = (uint32_t)(lift * lift);
    HAR_UNROLL(4)
    for (int i = 0; i < rank; i++) {
        square += (uint32_t)(place[i] * place[i]);
    }
    const int32_t inverse = (int32_t)(INT32_MAX / har_root(square ? square : 1));
    HAR_UNROLL(1)
    for (int c = 0; c < classes; c++) {
        const int32_t *const end = products + counts[c];
        int32_t best = products < end ? *products++ : 0;
        HAR_UNROLL(1)
        for (; products < end; products++) {
            best = *products > best ? *products : best;
        }
        scores[c] = (int32_t)((int64_t)best * inverse >> 29) + offsets[c];
    }
}

/* y is the scores and then that of `unknown`: the highest exactly when no class reaches its threshold. */
HAR_INLINE void har_reject(const int32_t *scores, int32_t *y, int classes, const int32_t *thresholds)
{
    int32_t best = INT32_MIN;
    int32_t margin = INT32_MIN;
    for (int c = 0; c < classes; c++) {
        best = scores[c] > best ? scores[c] : best;
        margin = scores[c] - thresholds[c] > margin ? scores[c] - thresholds[c] : margin;
        y[c] = scores[c];
    }
    y[classes] = best - margin;
}

/* The linear head orders its own classes, the first `trained`; its favourite takes their best score. */
HAR_INLINE void har_rerank(const int32_t *scores, const har_activation_t *logits, int32_t *y, int trained,
                           int classes, int32_t step)
{
    int32_t best = scores[0];
    int32_t top = logits[0];
    HAR_UNROLL(1)
    for (int c = 1; c < trained; c++) {
        best = scores[c] > best ? scores[c] : best;
        top = logits[c] > top ? logits[c] : top;
    }
    HAR_UNROLL(1)
    for (int c = 0; c < trained; c++) {
        y[c] = best - step * (top - logits[c]);
    }
    for (int c = trained; c < classes; c++) {
        y[c] = scores[c];
    }
}

#endif
