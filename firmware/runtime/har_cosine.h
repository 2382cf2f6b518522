/* The cosine head: a window's statistics, a projection, and cosines against prototypes.
 * har_cosine_m4.h has the two inner loops in assembly.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_COSINE_H
#define HAR_COSINE_H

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

/* The place of the highest set bit of a value above zero. */
HAR_INLINE int har_top_bit(uint32_t value)
{
#if defined(__GNUC__) && __SIZEOF_INT__ == 4
    return 31 - __builtin_clz(value);
#else
    int bit = 0;
    while (value >>= 1) {
        bit++;
    }
    return bit;
#endif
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

/* The square root, rounded down, of a value from 1 to 2^32 - 2^17: Newton's steps fall to it from above. */
HAR_INLINE uint32_t har_root(uint32_t value)
{
    const int half = (har_top_bit(value) + 1) / 2;
    uint32_t root = ((1u << half) + (value >> half)) / 2;
    for (;;) {
        const uint32_t next = (root + value / root) / 2;
        if (next >= root) {
            return root;
        }
        root = next;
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
