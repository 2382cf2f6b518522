/* What a streaming network does with each patch of samples, and the running sums that it keeps.
 *
 * A sum over a window is held in segments, each from the start of one window to the start of the next.
 * A window's sum is that of all the segments. The oldest is then cleared, so nothing is ever subtracted,
 * and nothing can drift.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_PATCH_H
#define HAR_PATCH_H

#include "har_arith.h"
#include "har_frontend.h"
#include "har_spread.h"

HAR_INLINE int har_is_first(int8_t *started)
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

/* One channel's sums in a segment, over pairs of rows: of their averages squared (two words), of their
 * averages, and of their steps squared. */
enum { HAR_SQUARES_LOW, HAR_SQUARES_HIGH, HAR_AVERAGES, HAR_STEPS_SQUARED, HAR_SUM_WORDS };

HAR_INLINE uint64_t har_squares_of(const uint32_t *sums)
{
    return (uint64_t)sums[HAR_SQUARES_HIGH] << 32 | sums[HAR_SQUARES_LOW];
}

typedef struct {
    int channels;
    int patch; /* rows: an even number, up to 12 */
    int pool;  /* rows that are averaged: 1 or 2 */
    int shift;
} har_patch_shape_t;

/* Adds x[patch][channels] to a segment's sums. Compands it as har_compand does, but about the mean of it and
 * the patch before, whose totals are in `before`. har_patch_m4.h has the same in assembly. */
HAR_INLINE void har_patch(const int16_t *x, har_activation_t *y, uint32_t *sums, int32_t *before,
                          har_patch_shape_t shape, const int16_t *multiplier, const int8_t *table)
{
    const int channels = shape.channels, rows = shape.patch / shape.pool;
    const int8_t *middle = table + 512;
    HAR_UNROLL(1)
    for (const int16_t *const end = x + channels; x != end; x++, y++, sums += HAR_SUM_WORDS) {
        int32_t values[12], total = 0, averages = 0;
        uint64_t squares = har_squares_of(sums), steps = sums[HAR_STEPS_SQUARED];
        HAR_UNROLL(6)
        for (int t = 0; t < shape.patch; t += 2) {
            const int32_t first = x[t * channels], second = x[(t + 1) * channels];
            const int32_t average = (first + second) >> 1;
            averages += average;
            squares += har_square(average);
            steps += har_square(second - first);
            if (shape.pool == 2) {
                values[t / 2] = average;
                total = averages;
            } else {
                values[t] = first;
                values[t + 1] = second;
                total += first + second;
            }
        }
        sums[HAR_SQUARES_LOW] = (uint32_t)squares;
        sums[HAR_SQUARES_HIGH] = (uint32_t)(squares >> 32);
        sums[HAR_AVERAGES] += (uint32_t)averages;
        sums[HAR_STEPS_SQUARED] = har_saturate_sum(steps);

        const int32_t gain = *multiplier++;
        const int32_t offset = har_half(shape.shift) - har_average(*before + total, 2 * rows, INT16_MIN) * gain;
        *before++ = total;
        HAR_UNROLL(12)
        for (int t = 0; t < rows; t++) {
            const int32_t scaled = (values[t] * gain + offset) >> shape.shift;
            y[t * channels] = middle[har_saturate(scaled, 256) + har_saturate(scaled >> 4, 256)];
        }
    }
}

typedef struct {
    int channels, segments;
    int pairs; /* of rows, in a window */
    int shift; /* bits that the sum for the size loses */
} har_moments_shape_t;

/* y holds every channel's mean, then their sizes, then their roughnesses. Clears the segment `oldest`. */
HAR_INLINE void har_moments(uint32_t *sums, int oldest, int16_t *y, har_moments_shape_t shape,
                            const uint32_t *floor)
{
    const int hop = shape.channels * HAR_SUM_WORDS;
    HAR_UNROLL(1)
    for (const int16_t *const end = y + shape.channels; y != end; y++, sums += HAR_SUM_WORDS, floor += 2) {
        uint32_t averages = 0;
        uint64_t squares = 0, steps = 0;
        HAR_UNROLL(8)
        for (int segment = 0; segment < shape.segments; segment++) {
            squares += har_squares_of(sums + segment * hop);
            averages += sums[segment * hop + HAR_AVERAGES];
            steps += sums[segment * hop + HAR_STEPS_SQUARED];
        }
        volatile uint32_t *const cleared = sums + oldest * hop; /* volatile, or a compiler may call memset */
        cleared[0] = 0;
        cleared[1] = 0;
        cleared[2] = 0;
        cleared[3] = 0;

        const int32_t mean = har_average((int32_t)averages, shape.pairs, INT16_MIN);
        squares += (uint64_t)((int64_t)mean * (shape.pairs * mean - 2 * (int32_t)averages)); /* about the mean */
        const int32_t size = har_log_size(squares >> (shape.shift - 2), floor[0]);
        y[0] = (int16_t)mean;
        y[shape.channels] = (int16_t)size;
        y[2 * shape.channels] = (int16_t)(har_log_size(har_saturate_sum(steps), floor[1]) - size);
    }
}

/* Drops the first `dropped` of rows[size], which is aligned to four bytes, once a layer has read them.
 * The copies are volatile, or a compiler may call memmove, which is slower for so few. */
HAR_INLINE void har_slide(har_activation_t *rows, int size, int dropped)
{
#if defined(__GNUC__)
    typedef uint32_t __attribute__((may_alias)) word_t;
    const int per_word = (int)(sizeof(word_t) / sizeof *rows);
    if (size % per_word == 0 && dropped % per_word == 0) {
        volatile word_t *const words = (void *)rows;
        const int kept = (size - dropped) / per_word;
        HAR_UNROLL(5)
        for (int i = 0; i < kept; i++) {
            words[i] = words[i + dropped / per_word];
        }
        return;
    }
#endif
    volatile har_activation_t *const values = rows;
    for (int i = 0; i < size - dropped; i++) {
        values[i] = values[i + dropped];
    }
}

#endif
