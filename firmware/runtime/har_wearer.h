/* Learning on the chip. Each label keeps a few means of the points that it was taught.
 * Distances are squares, and logits are in 1/256 bit.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_WEARER_H
#define HAR_WEARER_H

#include "har_decide.h"

#define HAR_MEANS 4 /* of a label */
#define HAR_MOST_RANK 24
#define HAR_MOST_COUNTED 16
#define HAR_FAR INT32_MAX

typedef struct {
    int features, rank, classes, spares;
    int32_t sharpness, margin, reach, typical;
    const int8_t *weight; /* [rank][features] */
    const int32_t *bias, *multiplier;
    const int8_t *centres; /* [classes][rank] */
} har_space_t;

/* A row is a class, or after those a spare slot. */
typedef struct {
    const uint8_t *counts; /* [rows][HAR_MEANS]: the lessons in each mean */
    const int8_t *means;   /* [rows][HAR_MEANS][rank] */
} har_lessons_t;

/* Negative for `unknown`, and for what is no label. */
static inline int har_row_of(const har_space_t *space, int label)
{
    if (label == space->classes || label > space->classes + space->spares) {
        return -1;
    }
    return label < space->classes ? label : label - 1;
}

static inline void har_locate(const har_space_t *space, const int8_t *features, int8_t *point)
{
    const int8_t *weight = space->weight;
    for (int i = 0; i < space->rank; i++) {
        int32_t sum = space->bias[i];
        for (int k = 0; k < space->features; k++) {
            sum += *weight++ * features[k];
        }
        point[i] = (int8_t)har_requantize(sum, space->multiplier[i]);
    }
}

/* To `mean`, once that is drawn 3/8 of the way to `anchor`. */
static inline int32_t har_distance(const int8_t *point, const int8_t *mean, const int8_t *anchor, int rank)
{
    int32_t sum = 0;
    for (int i = 0; i < rank; i++) {
        const int32_t difference = point[i] - mean[i] - ((anchor[i] - mean[i]) * 3 >> 3);
        sum += difference * difference;
    }
    return sum;
}

static inline int har_means_in_use(har_lessons_t lessons, int row)
{
    int used = 0;
    while (used < HAR_MEANS && lessons.counts[row * HAR_MEANS + used]) {
        used++;
    }
    return used;
}

/* To the nearest of a row's means, or to a class's trained centre while it has none. */
static inline int32_t har_row_distance(const har_space_t *space, har_lessons_t lessons, int row,
                                       const int8_t *point)
{
    const int rank = space->rank, used = har_means_in_use(lessons, row);
    const int8_t *means = &lessons.means[row * HAR_MEANS * rank];
    int8_t middle[HAR_MOST_RANK];
    const int8_t *anchor = middle;
    int32_t nearest = HAR_FAR;

    if (row < space->classes) {
        anchor = &space->centres[row * rank];
        if (!used) {
            return har_distance(point, anchor, anchor, rank);
        }
    } else if (used) {
        for (int i = 0; i < rank; i++) {
            int sum = 0;
            for (int m = 0; m < used; m++) {
                sum += means[m * rank + i] + 128;
            }
            middle[i] = (int8_t)(sum / used - 128);
        }
    }
    for (int m = 0; m < used; m++) {
        const int32_t distance = har_distance(point, &means[m * rank], anchor, rank);
        nearest = distance < nearest ? distance : nearest;
    }
    return nearest;
}

/* log2(distance + 16) in Q8, by a parabola between the powers of two. */
static inline int32_t har_cost(int32_t distance)
{
    const uint32_t value = (uint32_t)distance + 16;
    const int whole = har_top_bit(value);
    const int32_t fraction = (int32_t)(value << (31 - whole) >> 23 & 255);
    return 256 * whole + fraction + (fraction * (256 - fraction) * 89 >> 16);
}

/* Changes the logits of the classes and of `unknown`, and fills those of the spare slots after them.
 * `costs` has room for every row. */
static inline void har_adapt(const har_space_t *space, har_lessons_t lessons, const int8_t *point,
                             int32_t *costs, int32_t *logits)
{
    const int classes = space->classes, rows = classes + space->spares;
    int32_t nearest = HAR_FAR;
    int fitted = 0;

    for (int row = 0; row < rows; row++) {
        costs[row] = har_cost(har_row_distance(space, lessons, row, point));
        if (row < classes) {
            nearest = costs[row] < nearest ? costs[row] : nearest;
            fitted |= lessons.counts[row * HAR_MEANS];
        }
    }
    for (int row = 0; fitted && row < classes; row++) {
        logits[row] = (logits[row] >> 1) - space->sharpness * (costs[row] - nearest);
    }
    int best = har_argmax(logits, classes);
    const int32_t leading = logits[best];
    const int32_t margin = logits[classes] > 0 ? -space->margin : space->margin;
    int32_t top = leading;
    for (int row = classes; row < rows; row++) {
        const int32_t logit = leading + space->sharpness * (nearest - costs[row] - margin);
        logits[row + 1] = lessons.counts[row * HAR_MEANS] ? logit : leading + HAR_NEVER;
        if (logits[row + 1] > top) {
            top = logits[row + 1];
            best = row;
        }
    }
    for (int label = 0; label <= rows; label++) {
        logits[label] -= label == classes ? 0 : top;
    }
    const int32_t reach = nearest - 512 > space->reach ? nearest - 512 : space->reach;
    const int32_t novelty = space->sharpness * (costs[best] - reach);
    if (lessons.counts[best * HAR_MEANS] && novelty < logits[classes]) {
        logits[classes] = novelty;
    }
}

/* Whether the point is so much like another row that learning it would take that row's motion. */
static inline int har_conflicts(const har_space_t *space, har_lessons_t lessons, int taught, const int8_t *point)
{
    int32_t nearest = HAR_FAR;
    for (int row = 0; row < space->classes + space->spares; row++) {
        const int32_t distance = har_row_distance(space, lessons, row, point);
        nearest = distance < nearest ? distance : nearest;
    }
    const int much_nearer = har_row_distance(space, lessons, taught, point) > 2 * nearest;
    return much_nearer && (taught < space->classes || nearest < space->typical);
}

/* The point starts one of a row's means, or once all are in use it joins the nearest. */
static inline void har_learn(uint8_t *counts, int8_t *means, int row, const int8_t *point, int rank)
{
    int32_t nearest = HAR_FAR;
    int chosen = 0;

    counts += row * HAR_MEANS;
    means += row * HAR_MEANS * rank;
    for (int m = 0; m < HAR_MEANS; m++) {
        const int32_t distance = counts[m] ? har_distance(point, &means[m * rank], &means[m * rank], rank) : -1;
        if (distance < nearest) {
            nearest = distance;
            chosen = m;
        }
    }
    const int count = counts[chosen] < HAR_MOST_COUNTED ? counts[chosen] + 1 : HAR_MOST_COUNTED;
    int8_t *mean = &means[chosen * rank];
    counts[chosen] = (uint8_t)count;
    for (int i = 0; i < rank; i++) {
        mean[i] = (int8_t)(((mean[i] + 128) * (count - 1) + point[i] + 128 + count / 2) / count - 128);
    }
}

/* Adler-32 of what follows a struct's first member, which is the checksum. */
static inline uint32_t har_checksum(const void *wearer, uint32_t size)
{
    const uint8_t *bytes = (const uint8_t *)wearer;
    uint32_t low = 1, high = 0;
    for (uint32_t i = 4; i < size; i++) {
        low += bytes[i];
        low -= low >= 65521 ? 65521 : 0;
        high += low;
        high -= high >= 65521 ? 65521 : 0;
    }
    return high << 16 | low;
}

#endif
