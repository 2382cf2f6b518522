/* Gravity separation: a second-order Butterworth low-pass in state-variable form, one sample at a time.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_GRAVITY_H
#define HAR_GRAVITY_H

#include "har_arith.h"

#define HAR_GRAVITY_BITS 13 /* fraction bits of the state, which is in counts */

/* Coefficients in Q30. */
typedef struct {
    int32_t gain, damping, drive;
} har_gravity_t;

/* The steady state for a first sample. */
static inline void har_gravity_start(int32_t state[2], int16_t sample)
{
    state[0] = 0;
    state[1] = sample * ((int32_t)1 << HAR_GRAVITY_BITS);
}

/* The gravity in this sample, in counts. */
static inline int16_t har_gravity_step(const har_gravity_t *filter, int32_t state[2], int16_t sample)
{
    const int32_t error = sample * ((int32_t)1 << HAR_GRAVITY_BITS) - state[1];
    const int32_t band =
        (int32_t)(((int64_t)filter->damping * state[0] + (int64_t)filter->drive * error + har_half(30)) >> 30);
    const int32_t low = state[1] + (int32_t)(((int64_t)filter->gain * band + har_half(30)) >> 30);
    state[0] = 2 * band - state[0];
    state[1] = 2 * low - state[1];
    return (int16_t)har_saturate((low + har_half(HAR_GRAVITY_BITS)) >> HAR_GRAVITY_BITS, 32768);
}

#endif
