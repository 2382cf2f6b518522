/* Smoothing: the sum of a window's scores and those of the windows before it.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_SMOOTH_H
#define HAR_SMOOTH_H

#include "har_arith.h"

/* history[earlier][classes] holds the earlier windows' scores, oldest first. */
HAR_INLINE void har_smooth(int32_t *scores, int32_t *history, int earlier, int classes)
{
    HAR_UNROLL(1)
    for (int i = 0; i < classes; i++) {
        int32_t newer = scores[i];
        for (int age = earlier - 1; age >= 0; age--) {
            const int32_t older = history[age * classes + i];
            history[age * classes + i] = newer;
            scores[i] += older;
            newer = older;
        }
    }
}

#endif
