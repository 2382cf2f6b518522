/* Rounding and saturation, shared by all operators. Ties round up, towards plus infinity.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_ARITH_H
#define HAR_ARITH_H

#include <stdint.h>

/* Operators are inlined into the model, where every shape is a constant: that is what specialises them. */
#if defined(__GNUC__)
#define HAR_INLINE static inline __attribute__((always_inline))
#else
#define HAR_INLINE static inline
#endif

/* `noipa` also stops GCC from judging a function by its body. In a loop between two tensors of the workspace,
 * GCC 12 can take the store for one through NULL. It then finds that the step has no effect, and drops its call. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#define HAR_NOINLINE __attribute__((noipa))
#elif defined(__GNUC__)
#define HAR_NOINLINE __attribute__((noinline))
#else
#define HAR_NOINLINE
#endif

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define HAR_PRAGMA(text) _Pragma(#text)
#define HAR_UNROLL(times) HAR_PRAGMA(GCC unroll times)
#else
#define HAR_UNROLL(times)
#endif

/* The operators rely on >> of a negative number being arithmetic, which C99 leaves to the compiler. */
typedef char har_shift_is_arithmetic[(-3 >> 1) == -2 ? 1 : -1];

/* To [-limit, limit - 1]. With a power of two it compiles to one SSAT. */
HAR_INLINE int32_t har_saturate(int32_t value, int32_t limit)
{
    value = value > limit - 1 ? limit - 1 : value;
    return value < -limit ? -limit : value;
}

/* Half of 2^bits: added before a right shift, it rounds. */
HAR_INLINE int32_t har_half(int bits)
{
    return ((int32_t)1 << bits) >> 1;
}

/* The place of the highest set bit of a value above zero. */
HAR_INLINE int har_top_bit(uint32_t value)
{
#if defined(__GNUC__) && __SIZEOF_INT__ == 4
    return 31 - __builtin_clz(value);
#else
    int bit = 0;
    while (value >>= 1) {
        bit++;
    }
    return bit;
#endif
}

/* The square root, rounded down, of a value from 1 to 2^32 - 2^17: Newton's steps fall to it from above. */
HAR_INLINE uint32_t har_root(uint32_t value)
{
    const int half = (har_top_bit(value) + 1) / 2;
    uint32_t root = ((1u << half) + (value >> half)) / 2;
    for (;;) {
        const uint32_t next = (root + value / root) / 2;
        if (next >= root) {
            return root;
        }
        root = next;
    }
}

/* The first of the highest scores. */
HAR_INLINE int har_argmax(const int32_t *scores, int classes)
{
    int best = 0;
    HAR_UNROLL(1)
    for (int i = 1; i < classes; i++) {
        if (scores[i] > scores[best]) {
            best = i;
        }
    }
    return best;
}

/* An accumulator times a Q24 multiplier below one half, rounded once and saturated to int8. */
HAR_INLINE int32_t har_requantize(int32_t sum, int32_t multiplier)
{
    return har_saturate((int32_t)(((int64_t)sum * multiplier + har_half(24)) >> 24), 128);
}

/* A spline at int8 x. The table has an entry every 2^bits steps from -128 to 128. */
HAR_INLINE int32_t har_interpolate(const int8_t *table, int bits, int32_t x)
{
    const int8_t *entry = table + ((x + 128) >> bits);
    const int32_t fraction = (x + 128) & ((1 << bits) - 1);
    return entry[0] + (((entry[1] - entry[0]) * fraction + har_half(bits)) >> bits);
}

#endif
