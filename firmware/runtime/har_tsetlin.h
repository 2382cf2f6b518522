/* The convolutional Tsetlin machine: counts to rows of bits, and rows of bits to class sums.
 *
 * A row holds one Boolean feature at every step of the window, the first step in the lowest bit of the first
 * byte, padded to a multiple of four bytes. The negations of all rows follow the rows. A literal is the
 * address of a bit; at patch position p it reads the bit p places further on.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_TSETLIN_H
#define HAR_TSETLIN_H

#include <stddef.h>

#include "har_arith.h"

#define HAR_MAX_BINS 64

/* What meets the thresholds. A step is the sum of `pool` samples, and total the sum of all steps. */
enum har_signal {
    HAR_RAW,    /* step */
    HAR_MOTION, /* step * steps - total */
    HAR_CHANGE, /* step - the step before it; 0 at the first */
    HAR_MEAN    /* total */
};

typedef struct {
    int channels, pool, steps;
    int bins; /* one more than the thresholds of a signal */
    int one_hot;
    int row_bytes;
    int negations; /* bytes from a row to its negation */
} har_booleanizer_t;

/* Four bytes at any address, the first being the lowest. */
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && !defined(HAR_PORTABLE)
typedef uint32_t __attribute__((aligned(1), may_alias)) har_unaligned_t;

HAR_INLINE uint32_t har_load_bits(const uint8_t *p)
{
    return *(const har_unaligned_t *)p;
}

HAR_INLINE void har_store_bits(uint8_t *p, uint32_t bits)
{
    *(har_unaligned_t *)p = bits;
}
#else
HAR_INLINE uint32_t har_load_bits(const uint8_t *p)
{
    return p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

HAR_INLINE void har_store_bits(uint8_t *p, uint32_t bits)
{
    for (int i = 0; i < 4; i++) {
        p[i] = (uint8_t)(bits >> 8 * i);
    }
}
#endif

HAR_INLINE int32_t har_step(const int16_t *sample, const har_booleanizer_t *shape)
{
    int32_t sum = 0;
    for (int i = 0; i < shape->pool; i++) {
        sum += sample[i * shape->channels];
    }
    return sum;
}

/* How many of the ascending thresholds the value is above, by bisection. */
HAR_INLINE int har_bin(int32_t value, const int32_t *thresholds, int bins)
{
    const int32_t *next = thresholds;
    HAR_UNROLL(6)
    for (int round = 0; round < 6; round++) {
        const int half = (((bins - 1) >> round) + 1) / 2; /* of the bins that are left */
        if (half && value > next[half - 1]) {
            next += half;
        }
    }
    return (int)(next - thresholds);
}

/* The rows of `count` signals of one kind, signal i being made from the channel source[i]. */
HAR_INLINE void har_threshold(const int16_t *x, uint8_t *rows, const har_booleanizer_t *shape,
                              enum har_signal kind, int count, const int16_t *source,
                              const int32_t *thresholds)
{
    const int steps = shape->steps, stride = shape->pool * shape->channels;
    const int levels = shape->one_hot ? shape->bins : shape->bins - 1;
    uint32_t in_bin[HAR_MAX_BINS]; /* for each bin, the steps that fall in it, 32 at a time */
    HAR_UNROLL(1)
    for (int bin = 0; bin < shape->bins; bin++) {
        in_bin[bin] = 0;
    }
    HAR_UNROLL(1)
    for (int i = 0; i < count; i++, thresholds += shape->bins - 1, rows += levels * shape->row_bytes) {
        const int16_t *channel = x + source[i];
        int32_t total = 0, before = har_step(channel, shape);
        if (kind == HAR_MOTION || kind == HAR_MEAN) {
            HAR_UNROLL(8)
            for (int t = 0; t < steps * shape->pool; t++) {
                total += channel[t * shape->channels];
            }
        }
        HAR_UNROLL(1)
        for (int first = 0; first < steps; first += 32) {
            const int width = steps - first < 32 ? steps - first : 32;
            if (kind == HAR_MEAN) {
                in_bin[har_bin(total, thresholds, shape->bins)] = UINT32_MAX >> (32 - width);
            } else {
                HAR_UNROLL(2)
                for (int t = 0; t < width; t++) {
                    const int32_t step = har_step(channel + (first + t) * stride, shape);
                    const int32_t value = kind == HAR_RAW      ? step
                                          : kind == HAR_MOTION ? step * steps - total
                                                               : step - before;
                    before = step;
                    in_bin[har_bin(value, thresholds, shape->bins)] |= (uint32_t)1 << t;
                }
            }
            uint32_t bits = 0;
            uint8_t *word = rows + first / 8;
            HAR_UNROLL(4)
            for (int level = levels - 1; level >= 0; level--) {
                const int bin = shape->one_hot ? level : level + 1;
                bits = shape->one_hot ? in_bin[bin] : bits | in_bin[bin];
                in_bin[bin] = 0;
                har_store_bits(word + level * shape->row_bytes, bits);
                har_store_bits(word + level * shape->row_bytes + shape->negations, ~bits);
            }
        }
    }
}

/* Clauses are one stream of numbers, class after class. Each is: its count of literals; its weight, in two's
 * complement of 16 bits; its first and last position if `ranged`; and its literals, the likeliest to fail
 * first. Literals are tested in pairs, so the last of an odd number is there twice. */
typedef struct {
    int classes, positions;
    int wide; /* the stream is uint32_t, not uint16_t */
    int ranged;
    int32_t clip; /* class sums saturate at plus or minus this; 0 leaves them */
} har_clauses_t;

HAR_INLINE uint32_t har_entry(const uint8_t *at, int wide)
{
    return wide ? *(const uint32_t *)(const void *)at : *(const uint16_t *)(const void *)at;
}

/* The positions from `first` to `last`, as bits counted from position `base`; a word holds 25 of them. */
HAR_INLINE uint32_t har_span(int first, int last, int base)
{
    const int from = first > base ? first - base : 0, to = last - base < 24 ? last - base : 24;
    return from > to ? 0 : ((uint32_t)2 << to) - ((uint32_t)1 << from);
}

/* Whether the literals all hold at one position. A word that is loaded at any byte and shifted by up to 7
 * still has 25 good bits, so two words, three bytes apart, test 49 positions at once. They read up to 6 bytes
 * past the rows. */
HAR_INLINE int har_matches(const uint8_t *rows, const uint8_t *literals, const uint8_t *end, int first,
                           int last, const har_clauses_t *shape)
{
    const size_t entry = shape->wide ? 4 : 2;
    int base = 0;
    do {
        uint32_t low = har_span(first, last, base);
        uint32_t high = shape->positions > 25 ? har_span(first, last, base + 24) : 0;
        const uint8_t *at = literals, *lows = rows + base / 8, *highs = lows + 3;
        for (;;) {
            if (at == end) {
                return 1;
            }
            const uint32_t a = har_entry(at, shape->wide), b = har_entry(at + entry, shape->wide);
            const uint32_t a_low = har_load_bits(lows + (a >> 3)), b_low = har_load_bits(lows + (b >> 3));
            const uint32_t a_high = har_load_bits(highs + (a >> 3)), b_high = har_load_bits(highs + (b >> 3));
            at += 2 * entry;
            low &= a_low >> (a & 7) & b_low >> (b & 7);
            high &= a_high >> (a & 7) & b_high >> (b & 7);
            if (!(low | high)) {
                break;
            }
        }
        base += 48;
    } while (base + 1 < shape->positions);
    return 0;
}

/* `sizes` holds how many entries of the stream each class has. */
HAR_INLINE void har_vote(const uint8_t *rows, int32_t *sums, const har_clauses_t *shape, const int32_t *sizes,
                         const void *stream)
{
    const size_t entry = shape->wide ? 4 : 2;
    const uint8_t *clause = (const uint8_t *)stream;
    HAR_UNROLL(1)
    for (int k = 0; k < shape->classes; k++) {
        int32_t sum = 0;
        const uint8_t *const next_class = clause + (size_t)sizes[k] * entry;
        while (clause != next_class) {
            const int first = shape->ranged ? (int)har_entry(clause + 2 * entry, shape->wide) : 0;
            const int last =
                shape->ranged ? (int)har_entry(clause + 3 * entry, shape->wide) : shape->positions - 1;
            const uint8_t *literals = clause + (shape->ranged ? 4 : 2) * entry;
            const uint8_t *end = literals + har_entry(clause, shape->wide) * entry;
            if (har_matches(rows, literals, end, first, last, shape)) {
                sum += (int32_t)(har_entry(clause + entry, shape->wide) ^ 0x8000u) - 0x8000;
            }
            clause = end;
        }
        if (shape->clip) {
            sum = sum > shape->clip ? shape->clip : sum < -shape->clip ? -shape->clip : sum;
        }
        sums[k] = sum;
    }
}

#endif
