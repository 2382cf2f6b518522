/* One position of a fused layer in plain C: convolution, requantisation and spline in one pass.
 * har_column_m4.h and har_column_m0.h are the same in assembly. All the layers of a model share one copy.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_COLUMN_H
#define HAR_COLUMN_H

#include "har_arith.h"
#include "har_target.h"

/* A step holds the weights of four output channels, a to d, at four taps, as the kernel reads them best. */
#if HAR_ALIGNED_ASSEMBLY
typedef int16_t har_step_t[8];
#define HAR_STEP(a0, b0, c0, d0, a1, b1, c1, d1, a2, b2, c2, d2, a3, b3, c3, d3)                             \
    {256 * a0 + b0, 256 * a1 + b1, 256 * a2 + b2, 256 * a3 + b3,                                             \
     256 * c0 + d0, 256 * c1 + d1, 256 * c2 + d2, 256 * c3 + d3}
#elif HAR_M0_ASSEMBLY
/* Two bytes a weight, so that one product does two taps. -DHAR_PORTABLE is smaller and slower. */
typedef int32_t har_step_t[8];
#define HAR_STEP(a0, b0, c0, d0, a1, b1, c1, d1, a2, b2, c2, d2, a3, b3, c3, d3)                             \
    {65536 * a0 + a1, 65536 * b0 + b1, 65536 * c0 + c1, 65536 * d0 + d1,                                     \
     65536 * a2 + a3, 65536 * b2 + b3, 65536 * c2 + c3, 65536 * d2 + d3}
#else
/* Padding is zero, so what follows the input does not matter, even if the layer's own output goes there. */
typedef int8_t har_step_t[16];
#define HAR_STEP(...) {__VA_ARGS__}
#endif

/* The Cortex-M4 keeps the sums of a and c times 256, with those of b and d added. Its multipliers allow for that. */
#if HAR_ALIGNED_ASSEMBLY
#define HAR_JOINED(a, b) (int32_t)(256u * (uint32_t)(a) + (uint32_t)(b)) /* it may wrap, as the sums do */
#define HAR_BIASES(a, b, c, d) {HAR_JOINED(a, b), b, HAR_JOINED(c, d), d}
#define HAR_MULTIPLIERS(a, b, c, d) {a, 256 * b, c, 256 * d}
#else
#define HAR_BIASES(...) {__VA_ARGS__}
#define HAR_MULTIPLIERS(...) {__VA_ARGS__}
#endif

/* The constants of four neighbouring output channels. Channels and taps are padded with zeros. */
#define HAR_GROUP(steps, points)                                                                             \
    struct {                                                                                                 \
        int32_t bias[4];                                                                                     \
        har_step_t weight[steps];                                                                            \
        int32_t multiplier[4];                                                                               \
        int8_t table[4 * (points)];                                                                          \
    }

/* The same for a layer with no splines. */
#define HAR_LINEAR_GROUP(steps)                                                                              \
    struct {                                                                                                 \
        int32_t bias[4];                                                                                     \
        har_step_t weight[steps];                                                                            \
        int32_t multiplier[4];                                                                               \
    }

/* The last argument of each kernel. */
#define HAR_COLUMN_SHAPE(groups, steps) ((uint32_t)(groups) << 16 | (steps))

#if !HAR_ALIGNED_ASSEMBLY && !HAR_M0_ASSEMBLY
/* y[4 * groups] from x[4 * steps]. `bits` is log2 of the steps between two table entries, or -1 for no splines. */
static HAR_NOINLINE void har_column(const int16_t *x, int16_t *y, const void *constants, uint32_t shape, int bits)
{
    const int16_t *const x_end = x + 4 * (shape & 0xffff);
    const int points = bits < 0 ? 0 : (256 >> bits) + 1;
    const int8_t *next = constants;
    for (uint32_t groups = shape >> 16; groups; groups--) {
        const int32_t *const bias = (const void *)next;
        int32_t a = bias[0], b = bias[1], c = bias[2], d = bias[3];
        next += 16;
        for (const int16_t *value = x; value != x_end; value += 4, next += 16) {
            HAR_UNROLL(4)
            for (int tap = 0; tap < 4; tap++) {
                a += value[tap] * next[4 * tap];
                b += value[tap] * next[4 * tap + 1];
                c += value[tap] * next[4 * tap + 2];
                d += value[tap] * next[4 * tap + 3];
            }
        }
        const int32_t sums[4] = {a, b, c, d};
        const int32_t *const multiplier = (const void *)next;
        next += 16;
        HAR_UNROLL(1)
        for (int i = 0; i < 4; i++, next += points) {
            const int32_t value = har_requantize(sums[i], multiplier[i]);
            *y++ = (int16_t)(points ? har_interpolate(next, bits, value) : value);
        }
    }
}
#endif

#endif
