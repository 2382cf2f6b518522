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
    mov pc, r3
.endm

/* Requantises a sum that has been scaled by 256, in place of its multiplier. `sum` then points into the splines. */
.macro har_column_locate sum, value, points, bits
    smmulr \value, \sum, \value
    ssat \value, #8, \value
    .if \points && \bits
    add \sum, r1, \value, asr #\bits
    and \value, \value, #(1 << \bits) - 1
    .elseif \points
    add \sum, r1, \value
    .endif
.endm

/* r0 is the rounding. */
.macro har_column_interpolate fraction, left, right, bits
    subs \right, \right, \left
    smlabb \right, \right, \fraction, r0
    add \fraction, \left, \right, asr #\bits
.endm

/* Finishes the group's channels `first` and `first` + 1, whose sums are a and b, and multipliers x and y.
 * Their loads stand together, because each but the first then takes one cycle. */
.macro har_column_finish a, b, x, y, first, points, bits
    .set har_middle, \first * \points + \points / 2
    sub \a, \a, \b
    har_column_locate \a, \x, \points, \bits
    har_column_locate \b, \y, \points, \bits
    .if \points && \bits
    ldrsb r2, [\a, #har_middle + 1]
    ldrsb r3, [\b, #har_middle + \points + 1]
    ldrsb \a, [\a, #har_middle]
    ldrsb \b, [\b, #har_middle + \points]
    har_column_interpolate \x, \a, r2, \bits
    har_column_interpolate \y, \b, r3, \bits
    .elseif \points
    ldrsb \x, [\a, #har_middle]
    ldrsb \y, [\b, #har_middle + \points]
    .endif
    strh \x, [lr], #2
    strh \y, [lr], #2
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
    .if \points && \bits
    movs r0, #(1 << \bits) / 2
    .endif
    har_column_finish r8, r9, r4, r5, 0, \points, \bits
    har_column_finish r10, r11, r6, r7, 2, \points, \bits
    har_add r1, (4*\points), r2
    ldm sp, {r0, r3, r4}
    cmp lr, r4
    beq .L\name\()_done
    har_column_start
.L\name\()_done:
    har_end \name, 12
.endm
