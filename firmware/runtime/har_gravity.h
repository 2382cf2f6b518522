/* Gravity separation: a second-order Butterworth low-pass in state-variable form, one sample at a time.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_GRAVITY_H
#define HAR_GRAVITY_H

#include "har_arith.h"

#define HAR_GRAVITY_BITS 13 /* fraction bits of the state, which is in counts */

typedef struct {
    int32_t gain, damping, drive; /* Q30 */
    int channels;                 /* of the output */
    int filters;
} har_gravity_t;

/* The gravity in this sample, in counts. */
HAR_INLINE int16_t har_gravity_step(const har_gravity_t *filter, int32_t state[2], int16_t sample)
{
    const int32_t error = sample * ((int32_t)1 << HAR_GRAVITY_BITS) - state[1];
    const int32_t band =
        (int32_t)(((int64_t)filter->damping * state[0] + (int64_t)filter->drive * error + har_half(30)) >> 30);
    const int32_t low = state[1] + (int32_t)(((int64_t)filter->gain * band + har_half(30)) >> 30);
    state[0] = 2 * band - state[0];
    state[1] = 2 * low - state[1];
    return (int16_t)har_saturate((low + har_half(HAR_GRAVITY_BITS)) >> HAR_GRAVITY_BITS, 32768);
}

/* y[c] is x[source[c]], or a part of it. Each filter has three entries in `filters`: its channel of x, and the
 * channels of y that get its gravity and the rest, or -1. It has two `integrators`. Returns 1. */
HAR_INLINE int har_gravity_push(const int16_t *x, int16_t *y, int32_t *started, int32_t *integrators,
                                const har_gravity_t *design, const int16_t *source, const int16_t *filters)
{
    for (int c = 0; c < design->channels; c++) {
        y[c] = x[source[c]];
    }
    HAR_UNROLL(1)
    for (int i = 0; i < design->filters; i++, filters += 3, integrators += 2) {
        const int16_t sample = x[filters[0]];
        if (!*started) { /* in the steady state of the first sample */
            integrators[0] = 0;
            integrators[1] = sample * ((int32_t)1 << HAR_GRAVITY_BITS);
        }
        const int16_t gravity = har_gravity_step(design, integrators, sample);
        if (filters[1] >= 0) {
            y[filters[1]] = gravity;
        }
        if (filters[2] >= 0) {
            y[filters[2]] = (int16_t)har_saturate(sample - gravity, 32768);
        }
    }
    *started = 1;
    return 1;
}

#endif
