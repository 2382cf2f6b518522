/* The distance from which the logit of `unknown` follows.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_NOVELTY_H
#define HAR_NOVELTY_H

#include "har_arith.h"

HAR_INLINE int32_t har_weighted_distance(const har_activation_t *point, const int8_t *centre,
                                         const int8_t *weights, int rank)
{
    int32_t distance = 0;
    HAR_UNROLL(1)
    for (int i = 0; i < rank; i++) {
        const int32_t difference = point[i] - centre[i];
        distance += weights[i] * (difference < 0 ? -difference : difference);
    }
    return distance;
}

#endif
