/* The distance from which the logit of `unknown` follows.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_NOVELTY_H
#define HAR_NOVELTY_H

#include "har_arith.h"

/* Adds x[count] times weights[count][4] to four sums, and returns the weights after those. */
static HAR_NOINLINE const int8_t *har_four_sums(int32_t *sums, const har_activation_t *x, int count,
                                                const int8_t *weights)
{
    int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
    HAR_UNROLL(2)
    for (int i = 0; i < count; i++, weights += 4) {
        a += x[i] * weights[0];
        b += x[i] * weights[1];
        c += x[i] * weights[2];
        d += x[i] * weights[3];
    }
    sums[0] = a;
    sums[1] = b;
    sums[2] = c;
    sums[3] = d;
    return weights;
}

/* From the point that the requantised sums are. */
HAR_INLINE int32_t har_weighted_distance(const int32_t *sums, const int32_t *bias, const int32_t *multiplier,
                                         const int8_t *centre, const int8_t *weights, int rank)
{
    int32_t distance = 0;
    HAR_UNROLL(1)
    for (int i = 0; i < rank; i++) {
        const int32_t difference = har_requantize(sums[i] + bias[i], multiplier[i]) - centre[i];
        distance += weights[i] * (difference < 0 ? -difference : difference);
    }
    return distance;
}

#endif
