/* The trigger: one event for each peak in the lead of the event classes over the others.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_TRIGGER_H
#define HAR_TRIGGER_H

#include "har_arith.h"

/* The places in a trigger's state, which starts as zeros. */
enum {
    HAR_TRIGGER_PEAK,  /* the highest lead of the event in hand; 0 if there is none */
    HAR_TRIGGER_LABEL, /* the class that had it */
    HAR_TRIGGER_AGE,   /* answers since then */
    HAR_TRIGGER_WAIT,  /* answers still to ignore after the last event */
    HAR_TRIGGER_FIRED  /* the peak, if the last answer fired; else 0 */
};

/* history[earlier][events] holds each event class's lead in the earlier answers, oldest first.
 * threshold is at least 1. The scores are only read. */
HAR_INLINE void har_trigger(const int32_t *scores, int32_t *state, int32_t *history, const uint8_t *is_event,
                            int classes, int events, int earlier, int32_t threshold, int hold,
                            int refractory)
{
    int32_t other = INT32_MIN;
    HAR_UNROLL(1)
    for (int i = 0; i < classes; i++) {
        if (!is_event[i] && scores[i] > other) {
            other = scores[i];
        }
    }

    int32_t best = INT32_MIN;
    int label = 0;
    HAR_UNROLL(1)
    for (int i = 0; i < classes; i++) {
        if (is_event[i]) {
            int32_t newer = scores[i] - other, sum = newer;
            for (int age = earlier - 1; age >= 0; age--) {
                const int32_t older = history[age * events];
                history[age * events] = newer;
                sum += older;
                newer = older;
            }
            history++;
            if (sum > best) {
                best = sum;
                label = i;
            }
        }
    }

    state[HAR_TRIGGER_FIRED] = 0;
    if (state[HAR_TRIGGER_WAIT] > 0) {
        const int goes_on = best >= threshold && label == state[HAR_TRIGGER_LABEL];
        if (state[HAR_TRIGGER_WAIT] > 1 || !goes_on) {
            state[HAR_TRIGGER_WAIT]--;
        }
    } else if (best >= threshold && best > state[HAR_TRIGGER_PEAK]) {
        state[HAR_TRIGGER_PEAK] = best;
        state[HAR_TRIGGER_LABEL] = label;
        state[HAR_TRIGGER_AGE] = 0;
    } else if (state[HAR_TRIGGER_PEAK] > 0 && ++state[HAR_TRIGGER_AGE] == hold) {
        state[HAR_TRIGGER_FIRED] = state[HAR_TRIGGER_PEAK];
        state[HAR_TRIGGER_PEAK] = 0;
        state[HAR_TRIGGER_WAIT] = refractory;
    }
}

/* table[entries] holds the confidence of peaks that are `step` apart. */
HAR_INLINE int har_trigger_confidence(int32_t peak, const uint8_t *table, int entries, int32_t step)
{
    return table[peak / step < entries ? peak / step : entries - 1];
}

#endif
