/* From scores to a label and its confidence. Logits are in 1/256 bit, and probabilities in Q15.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_DECIDE_H
#define HAR_DECIDE_H

#include "har_arith.h"

#define HAR_NEVER (-(INT32_C(1) << 20)) /* the logit of a label that cannot be the answer */
#define HAR_CERTAIN INT32_C(32768)

/* Each score's distance below the highest, times a Q16 gain. Only the highest gives 0. */
HAR_INLINE void har_logits(const int32_t *scores, int32_t *logits, int classes, int32_t gain)
{
    const int32_t top = scores[har_argmax(scores, classes)];
    HAR_UNROLL(1)
    for (int i = 0; i < classes; i++) {
        const int64_t logit = (int64_t)(scores[i] - top) * gain >> 16;
        logits[i] = logit < HAR_NEVER ? HAR_NEVER : (int32_t)logit;
    }
}

/* 2^(-cost / 256) for a cost of 0 or more, by a parabola between the powers of two. */
static inline int32_t har_odds(int32_t cost)
{
    const int32_t fraction = cost & 255;
    return cost >= 16 * 256 ? 0 : (HAR_CERTAIN - (fraction * (22016 - 22 * fraction) >> 8)) >> (cost >> 8);
}

/* A running mean, in which the new value has the share weight / 256. With no `means` it is that value. */
HAR_INLINE int32_t har_steady(int32_t value, uint16_t *means, int i, int32_t weight)
{
    if (means) {
        value = means[i] + ((value - means[i]) * weight >> 8);
        means[i] = (uint16_t)value;
    }
    return value;
}

/* values[labels] holds logits, of which the highest is 0, and at the place `unknown` that of `unknown`.
 * means[labels + 1] begins as zeros, and may be null: it holds the running means of the probabilities, and
 * then whether there are any yet. The confidence is in percent. */
HAR_INLINE int har_pick(int32_t *values, int labels, int unknown, uint16_t *means, int32_t weight,
                        int32_t *confidence)
{
    const int32_t novelty = values[unknown];
    const int32_t odds = har_odds(novelty < 0 ? -novelty : novelty);
    const int32_t lesser = odds * HAR_CERTAIN / (HAR_CERTAIN + odds);
    uint32_t total = 0;

    if (means && !means[labels]) {
        means[labels] = 1;
        weight = 256;
    }
    values[unknown] = HAR_NEVER;
    HAR_UNROLL(1)
    for (int i = 0; i < labels; i++) {
        values[i] = har_odds(-values[i]);
        total += (uint32_t)values[i];
    }
    const uint32_t inverse = (UINT32_C(1) << 31) / total;
    const int32_t rejection = har_steady(novelty > 0 ? HAR_CERTAIN - lesser : lesser, means, unknown, weight);
    int32_t highest = -1, share = 0;
    int best = 0;
    HAR_UNROLL(1)
    for (int i = 0; i < labels; i++) {
        if (i != unknown) {
            const int32_t now = (int32_t)((uint32_t)values[i] * inverse >> 16);
            const int32_t mean = har_steady(now, means, i, weight);
            if (mean > highest) {
                highest = mean;
                share = now > mean ? now : mean;
                best = i;
            }
        }
    }
    share = share * (HAR_CERTAIN - (rejection * rejection >> 15)) >> 15;
    if (rejection > HAR_CERTAIN / 2) {
        best = unknown;
        share = rejection;
    }
    *confidence = (100 * share + HAR_CERTAIN / 2) >> 15;
    return best;
}

#endif
