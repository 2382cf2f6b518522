/* har_column of har_column.h for Cortex-M4, as an assembler macro that is expanded for a size of table.
 *
 * One halfword holds two channels' weights as 256 * A + B, so that SMLAD on the word as loaded sums
 * 256 * A + B, and SMLAD on its SXTB16 sums B. Their difference is 256 times A's sum, which must fit 24 bits.
 * Every access is aligned.
 *
 *   r0 input   r1 constants   r2, r3 input values   r4 to r7 weights   r8 to r11 sums   r12 the input's end
 *   lr output
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

    .set HAR_STEP_BYTES, 2 * 2 + 12 * 4 /* of har_column_step's code */

.macro har_column_taps a, b, x, weights
    smlad \a, \x, \weights, \a
    sxtb16 \weights, \weights
    smlad \b, \x, \weights, \b
.endm

.macro har_column_step
    ldm r0!, {r2, r3}
    ldm r1!, {r4-r7}
    har_column_taps r8, r9, r2, r4
    har_column_taps r8, r9, r3, r5
    har_column_taps r10, r11, r2, r6
    har_column_taps r10, r11, r3, r7
.endm

/* Starts a group's sums from its biases, and enters the loop at r3. */
.macro har_column_start
    ldm r1!, {r8-r11}
    add r8, r9, r8, lsl #8
    add r10, r11, r10, lsl #8
    mov pc, r3
.endm

/* Requantises a sum that has been scaled by 256, and applies the group's spline number `channel`.
 * r0 is the interpolation's rounding. */
.macro har_column_finish sum, multiplier, channel, points, bits
    smmulr \multiplier, \sum, \multiplier
    ssat \multiplier, #8, \multiplier
    .if \points && \bits
    add r2, r1, \multiplier, asr #\bits
    and \multiplier, \multiplier, #(1 << \bits) - 1
    ldrsb r3, [r2, #\channel * \points + \points / 2]
    ldrsb r2, [r2, #\channel * \points + \points / 2 + 1]
    subs r2, r2, r3
    smlabb r2, r2, \multiplier, r0
    add \multiplier, r3, r2, asr #\bits
    .elseif \points
    adds r2, r1, \multiplier
    ldrsb \multiplier, [r2, #\channel * \points + \points / 2]
    .endif
    strh \multiplier, [lr], #2
.endm

/* void name(const int16_t *x, int16_t *y, const void *groups, uint32_t shape)
 *
 * x is aligned to four bytes. `points` is 0 for no splines. The loop holds `unrolled` steps, a power of two,
 * and is entered so that it ends with the input. On the stack: x, that entry, and where y ends. */
.macro har_column_m4 name, points, bits, unrolled
    har_begin \name, 12
    mov lr, r1
    lsrs r4, r3, #16
    add r4, r1, r4, lsl #3
    uxth r3, r3
    add r12, r0, r3, lsl #3
    mov r1, r2
    negs r3, r3
    and r3, r3, #\unrolled - 1
    movs r2, #HAR_STEP_BYTES
    adr.w r5, .L\name\()_steps
    mla r3, r3, r2, r5
    stm sp, {r0, r3, r4}
    har_column_start

.L\name\()_steps:
    .rept \unrolled
    har_column_step
    .endr
    cmp r0, r12
    bne .L\name\()_steps

    ldm r1!, {r4-r7}
    sub r8, r8, r9
    lsls r5, r5, #8
    sub r10, r10, r11
    lsls r7, r7, #8
    .if \points && \bits
    movs r0, #(1 << \bits) / 2
    .endif
    har_column_finish r8, r4, 0, \points, \bits
    har_column_finish r9, r5, 1, \points, \bits
    har_column_finish r10, r6, 2, \points, \bits
    har_column_finish r11, r7, 3, \points, \bits
    har_add r1, (4*\points), r2
    ldm sp, {r0, r3, r4}
    cmp lr, r4
    beq .L\name\()_done
    har_column_start
.L\name\()_done:
    har_end \name, 12
.endm
