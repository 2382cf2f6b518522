/* The distance from which the logit of `unknown` follows.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_NOVELTY_H
#define HAR_NOVELTY_H

#include "har_arith.h"
#include "har_target.h"

/* Adds two inputs, times their weights, to two sums. From its lowest byte, the word holds the weights of x[0] for
 * a and for b, and then those of x[1]. */
HAR_INLINE void har_two_taps(int32_t *a, int32_t *b, const har_activation_t *x, uint32_t weights)
{
#if HAR_ALIGNED_ASSEMBLY
    const uint32_t pair = (uint16_t)x[0] | (uint32_t)(uint16_t)x[1] << 16;
    uint32_t of_a, of_b;
    __asm__("sxtb16 %0, %1" : "=r"(of_a) : "r"(weights));
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(of_b) : "r"(weights));
    __asm__("smlad %0, %1, %2, %0" : "+r"(*a) : "r"(pair), "r"(of_a));
    __asm__("smlad %0, %1, %2, %0" : "+r"(*b) : "r"(pair), "r"(of_b));
#else
    *a += x[0] * (int8_t)weights + x[1] * (int8_t)(weights >> 16);
    *b += x[0] * (int8_t)(weights >> 8) + x[1] * (int8_t)(weights >> 24);
#endif
}

/* Adds x[2 * pairs] times weights[pairs][2] to four sums, and returns the weights after those. */
static HAR_NOINLINE const uint32_t *har_four_sums(int32_t *sums, const har_activation_t *x, int pairs,
                                                  const uint32_t *weights)
{
    int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
    HAR_UNROLL(2)
    for (const uint32_t *const end = weights + 2 * pairs; weights != end; x += 2, weights += 2) {
        har_two_taps(&a, &b, x, weights[0]);
        har_two_taps(&c, &d, x, weights[1]);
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
