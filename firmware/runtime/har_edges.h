/* The edge-spline layer: every input reaches every output through a table of its own.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_EDGES_H
#define HAR_EDGES_H

#include "har_arith.h"

#define HAR_EDGES_TOGETHER 7 /* the most sums that stay in a Cortex-M's registers */

/* y[c] = bias[c] + the sum over inputs i of table[i][.][c] at x[i], times 2^bits, for `count` outputs: at
 * most HAR_EDGES_TOGETHER. table[inputs][256 / 2^bits + 1][outputs] has an entry every 2^bits steps from
 * -128 to 128. To reach later outputs, advance y, table and bias. */
HAR_INLINE void har_edges(const har_activation_t *x, int32_t *y, int inputs, int outputs, int count,
                          const int8_t *table, int bits, const int32_t *bias)
{
    int32_t sum[HAR_EDGES_TOGETHER];

    HAR_UNROLL(7)
    for (int c = 0; c < count; c++) {
        sum[c] = bias[c];
    }
    table += (128 >> bits) * outputs;
    HAR_UNROLL(1)
    for (int i = 0; i < inputs; i++) {
        const int8_t *entry = table + (i * ((256 >> bits) + 1) + (x[i] >> bits)) * outputs;
        const int32_t right = x[i] & ((1 << bits) - 1);
        const int32_t left = (1 << bits) - right;
        HAR_UNROLL(7)
        for (int c = 0; c < count; c++) {
            sum[c] += entry[c] * left + entry[outputs + c] * right;
        }
    }
    HAR_UNROLL(7)
    for (int c = 0; c < count; c++) {
        y[c] = sum[c];
    }
}

#endif
