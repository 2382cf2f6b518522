/* What a streaming network does with each patch of samples, and the running sums that it keeps.
 *
 * A sum over a window is held in segments, each from the start of one window to the start of the next.
 * A window's sum is that of all the segments. The oldest is then cleared, so nothing is ever subtracted,
 * and nothing can drift.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_PATCH_H
#define HAR_PATCH_H

#include "har_arith.h"
#include "har_spread.h"

HAR_INLINE int har_is_first(int16_t *started)
{
    const int first = !*started;
    *started = 1;
    return first;
}

/* The segment that the next value goes into. ring[0] is the newest segment, and ring[1] counts its values. */
HAR_INLINE int har_next_segment(uint16_t ring[2], int segments, int length)
{
    if (segments == 1) {
        return 0;
    }
    if (ring[1]++ == length) {
        ring[0] = (uint16_t)(ring[0] + 1 == segments ? 0 : ring[0] + 1);
        ring[1] = 1;
    }
    return ring[0];
}

HAR_INLINE int har_oldest_segment(const uint16_t ring[2], int segments)
{
    return segments == 1 || ring[0] + 1 == segments ? 0 : ring[0] + 1;
}

/* sum / count, rounded, for values of at least `lowest`. Counting from there lets unsigned division do it. */
HAR_INLINE int32_t har_average(int32_t sum, int32_t count, int32_t lowest)
{
    return (int32_t)((uint32_t)(sum + count / 2 - count * lowest) / (uint32_t)count) + lowest;
}

/* For a value of up to 17 bits. Cores with no long multiply would call a library for the first form. */
HAR_INLINE uint64_t har_square(int32_t value)
{
#if defined(__thumb2__)
    return (uint64_t)((int64_t)value * value);
#else
    return (uint32_t)value * (uint32_t)value;
#endif
}

HAR_INLINE uint32_t har_saturate_sum(uint64_t sum)
{
    return sum >> 32 ? UINT32_MAX : (uint32_t)sum;
}

/* Adds the pairs of rows in x[patch][channels] to one segment: their averages, those squared, and the squares
 * of their steps. */
HAR_INLINE void har_add_moments(const int16_t *x, int32_t *sums, uint64_t *squares, uint32_t *steps, int patch,
                                int channels)
{
    HAR_UNROLL(1)
    for (const int16_t *const end = x + channels; x != end; x++) {
        int32_t sum = *sums;
        uint64_t square = *squares, step = *steps;
        HAR_UNROLL(6)
        for (int t = 0; t < patch; t += 2) {
            const int32_t first = x[t * channels], second = x[(t + 1) * channels];
            const int32_t average = (first + second) >> 1;
            sum += average;
            square += har_square(average);
            step += har_square(second - first);
        }
        *sums++ = sum;
        *squares++ = square;
        *steps++ = har_saturate_sum(step);
    }
}

typedef struct {
    int channels, segments;
    int pairs; /* of rows, in a window */
    int shift; /* bits that the sum for the size loses */
} har_moments_shape_t;

/* y holds every channel's mean, then their sizes, then their roughnesses. Clears the segment `oldest`. */
HAR_INLINE void har_moments(int32_t *sums, uint64_t *squares, uint32_t *steps, int oldest, int16_t *y,
                            har_moments_shape_t shape, const uint32_t *floor)
{
    HAR_UNROLL(1)
    for (int c = 0; c < shape.channels; c++) {
        int32_t sum = 0;
        uint64_t square = 0, step = 0;
        HAR_UNROLL(2)
        for (int segment = 0; segment < shape.segments; segment++) {
            sum += sums[segment * shape.channels + c];
            square += squares[segment * shape.channels + c];
            step += steps[segment * shape.channels + c];
        }
        sums[oldest * shape.channels + c] = 0;
        squares[oldest * shape.channels + c] = 0;
        steps[oldest * shape.channels + c] = 0;

        const int32_t mean = har_average(sum, shape.pairs, INT16_MIN);
        square += (uint64_t)((int64_t)mean * (shape.pairs * mean - 2 * sum)); /* now about the mean */
        const int32_t size = har_log_size(square >> (shape.shift - 2), floor[2 * c]);
        y[c] = (int16_t)mean;
        y[shape.channels + c] = (int16_t)size;
        y[2 * shape.channels + c] = (int16_t)(har_log_size(har_saturate_sum(step), floor[2 * c + 1]) - size);
    }
}

typedef struct {
    int channels, patch;
    int pool; /* rows that are averaged: 1 or 2 */
    int shift;
} har_patch_shape_t;

/* har_compand of har_frontend.h for x[patch][channels], about the mean of it and the patch before, whose
 * sums are in `before`. */
HAR_INLINE void har_compand_patch(const int16_t *x, har_activation_t *y, int32_t *before, har_patch_shape_t shape,
                                  const int16_t *multiplier, const int8_t *table)
{
    const int channels = shape.channels, rows = shape.patch / shape.pool;
    const int8_t *middle = table + 512;
    HAR_UNROLL(1)
    for (const int16_t *const end = x + channels; x != end; x++, y++) {
        int32_t pooled[12], sum = 0;
        HAR_UNROLL(12)
        for (int t = 0; t < rows; t++) {
            pooled[t] = x[t * shape.pool * channels] + (shape.pool == 2 ? x[(2 * t + 1) * channels] : 0);
            sum += pooled[t];
        }
        const int32_t level = har_average(*before + sum, 2 * shape.patch, INT16_MIN);
        const int32_t gain = *multiplier++;
        const int32_t offset = har_half(shape.shift) - level * gain;
        *before++ = sum;
        HAR_UNROLL(12)
        for (int t = 0; t < rows; t++) {
            const int32_t scaled = ((pooled[t] >> (shape.pool - 1)) * gain + offset) >> shape.shift;
            y[t * channels] = middle[har_saturate(scaled, 256) + har_saturate(scaled >> 4, 256)];
        }
    }
}

/* Drops the first `dropped` of rows[size], once a layer has read them. */
HAR_INLINE void har_slide(har_activation_t *rows, int size, int dropped)
{
    HAR_UNROLL(4)
    for (int i = 0; i < size - dropped; i++) {
        rows[i] = rows[i + dropped];
    }
}

#endif
