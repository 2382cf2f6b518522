/* The fused layer for Cortex-M4, as an assembler macro that is expanded once for each layer's shape.
 * har_conv.h has the same in plain C, and the layout of the constants.
 *
 * It computes a tile of up to four positions by two channels, A and B, with every sum in a register and
 * no im2col. One halfword holds both channels' weights as 256 * A + B, so that
 *     SMLAD on the word as loaded sums 256 * A + B, and SMLAD on its SXTB16 sums B;
 * their difference is 256 times A's sum. That needs A's sum to fit in 24 bits. For a layer where it might
 * not, `wide` unpacks A's weights at two more cycles a step. A tile's code is about 1 kB, the size of
 * the STM32L4's instruction cache.
 *
 *   r0 input   r1 constants   r2, r3 weights   r4, r5 input values
 *   sums (A, B) by position: (r6, r7) (r8, r9) (r10, r11) (r12, lr)
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

    .set HAR_UNROLLED, 12 /* most steps, of two taps each, in the loop's body */

    /* The stack frame. */
    .set HAR_TILE_INPUT, 0
    .set HAR_TILE_OUTPUT, 4
    .set HAR_TILES_LEFT, 8
    .set HAR_LOOP_END, 12
    .set HAR_LAYER_INPUT, 16
    .set HAR_PAIR_OUTPUT, 20
    .set HAR_PAIRS_LEFT, 24
    .set HAR_FRAME, 28

.macro har_start a, b, position
    .if \position < har_tile
    mov \a, r6
    mov \b, r7
    .endif
.endm

/* One position's two sums. The first step starts them from the biases, which are in r6 and r7. */
.macro har_accumulate a, b, x, first
    .if \first
    smlad \a, \x, r2, r6
    smlad \b, \x, r3, r7
    .else
    smlad \a, \x, r2, \a
    smlad \b, \x, r3, \b
    .endif
.endm

/* Two taps of the whole tile. Loads stand together, because each but the first then takes one cycle. */
.macro har_step at, first
    ldr r2, [r1, #8 + \at]
    ldr r4, [r0, #\at + (har_tile - 1) * har_hop]
    .if har_tile >= 2
    ldr r5, [r0, #\at + (har_tile - 2) * har_hop]
    .endif
    .if har_tile == 3
    ldr r12, [r0, #\at]
    .endif
    sxtb16 r3, r2
    .if har_wide
    ssub16 r2, r2, r3
    sxtb16 r2, r2, ror #8
    .endif
    .if har_tile == 4
    har_accumulate r12, lr, r4, \first
    har_accumulate r10, r11, r5, \first
    ldr r4, [r0, #\at + har_hop]
    ldr r5, [r0, #\at]
    har_accumulate r8, r9, r4, \first
    har_accumulate r6, r7, r5, \first
    .elseif har_tile == 3
    har_accumulate r10, r11, r4, \first
    har_accumulate r8, r9, r5, \first
    har_accumulate r6, r7, r12, \first
    .elseif har_tile == 2
    har_accumulate r8, r9, r4, \first
    har_accumulate r6, r7, r5, \first
    .else
    har_accumulate r6, r7, r4, \first
    .endif
.endm

.macro har_steps count, first
    .set har_at, 0
    .rept \count
    har_step har_at, (\first&&har_at==0)
    .set har_at, har_at + 4
    .endr
.endm

/* Requantises one sum with the multiplier in r2, applies the spline whose middle is `table` bytes after
 * r1, and stores it. r3 is the output, and r0 the interpolation's rounding. */
.macro har_finish sum, table, at
    smmulr \sum, \sum, r2
    ssat \sum, #8, \sum
    .if har_points
    .if har_bits
    add r4, r1, \sum, asr #har_bits
    ldrsb r5, [r4, #\table]
    ldrsb r4, [r4, #\table + 1]
    and \sum, \sum, #(1 << har_bits) - 1
    subs r4, r4, r5
    smlabb r4, r4, \sum, r0
    add \sum, r5, r4, asr #har_bits
    .else
    add r4, r1, \sum
    ldrsb \sum, [r4, #\table]
    .endif
    .endif
    strh \sum, [r3, #\at]
.endm

.macro har_finish_a a, b, position
    .if \position < har_tile
    .if !har_wide
    sub \a, \a, \b
    .endif
    har_finish \a, (8+har_points/2), (\position*har_row)
    .endif
.endm

.macro har_finish_b b, position
    .if \position < har_tile
    har_finish \b, (8+har_points+har_points/2), (\position*har_row+2)
    .endif
.endm

/* void name(const int16_t *x, int16_t *y, const HAR_PAIR(taps, points) *pairs)
 *
 * Needs channels >= 2, tile <= positions, and (tile - 1) rows of input and of output within 4,000 bytes.
 * With odd `taps` it reads, and multiplies by zero, the halfword after each row. `points` is 0 for no spline. */
.macro har_conv name, positions, channels, taps, hop, points, bits, tile, wide
    .set har_tile, \tile
    .set har_wide, \wide
    .set har_points, \points
    .set har_bits, \bits
    .set har_hop, 2 * \hop
    .set har_row, 2 * \channels
    .set har_count, (\taps + 1) / 2
    .if har_count > HAR_UNROLLED
    .set har_loops, (har_count + HAR_UNROLLED - 1) / HAR_UNROLLED
    .set har_body, har_count / har_loops
    .set har_loops, har_count / har_body
    .else
    .set har_loops, 0
    .set har_body, 0
    .endif
    .set har_rest, har_count - har_loops * har_body
    .set har_overlap, (\tile - \positions % \tile) % \tile

    har_begin \name, HAR_FRAME
    movw r4, #\channels / 2
    str r0, [sp, #HAR_LAYER_INPUT]
    mov r3, r1
    mov r1, r2

.L\name\()_pair:
    str r3, [sp, #HAR_PAIR_OUTPUT]
    str r4, [sp, #HAR_PAIRS_LEFT]
    .if har_loops
    mov r2, r1
    har_add r2, (4*har_loops*har_body), r5
    str r2, [sp, #HAR_LOOP_END]
    .endif
    .if \positions > \tile
    movw r4, #\positions / \tile
.L\name\()_tile:
    str r0, [sp, #HAR_TILE_INPUT]
    str r3, [sp, #HAR_TILE_OUTPUT]
    str r4, [sp, #HAR_TILES_LEFT]
    .endif

    ldr r6, [r1, #0]
    ldr r7, [r1, #4]
    .if !har_wide
    add r6, r7, r6, lsl #8
    .endif
    .if har_loops
    har_start r8, r9, 1
    har_start r10, r11, 2
    har_start r12, lr, 3
.L\name\()_loop:
    har_steps har_body, 0
    adds r0, #4 * har_body
    adds r1, #4 * har_body
    ldr r2, [sp, #HAR_LOOP_END]
    cmp r1, r2
    bne .L\name\()_loop
    .endif
    har_steps har_rest, (!har_loops)
    adds r1, #8 + 4 * har_rest

    .if \positions > \tile
    ldr r3, [sp, #HAR_TILE_OUTPUT]
    .else
    ldr r3, [sp, #HAR_PAIR_OUTPUT]
    .endif
    ldr r2, [r1, #0]
    movs r0, #(1 << har_bits) / 2
    .if har_wide
    lsls r2, r2, #8
    .endif
    har_finish_a r6, r7, 0
    har_finish_a r8, r9, 1
    har_finish_a r10, r11, 2
    har_finish_a r12, lr, 3
    ldr r2, [r1, #4]
    lsls r2, r2, #8
    har_finish_b r7, 0
    har_finish_b r9, 1
    har_finish_b r11, 2
    har_finish_b lr, 3

    /* Whole tiles first. Positions left over get one more, which overlaps the one before. */
    .if \positions > \tile
    ldr r0, [sp, #HAR_TILE_INPUT]
    ldr r4, [sp, #HAR_TILES_LEFT]
    har_add r0, (\tile*har_hop), r5
    har_add r3, (\tile*har_row), r5
    har_add r1, (-8-4*har_count), r5
    subs r4, #1
    bgt .L\name\()_tile
    .if har_overlap
    har_add r0, (-har_overlap*har_hop), r5
    har_add r3, (-har_overlap*har_row), r5
    beq .L\name\()_tile
    .endif
    har_add r1, (16+4*har_count+(2*har_points+3)/4*4), r5
    .else
    har_add r1, (8+(2*har_points+3)/4*4), r5
    .endif

    /* Likewise whole pairs first, then one that overlaps. */
    ldr r0, [sp, #HAR_LAYER_INPUT]
    ldr r3, [sp, #HAR_PAIR_OUTPUT]
    ldr r4, [sp, #HAR_PAIRS_LEFT]
    adds r3, #4
    subs r4, #1
    bgt .L\name\()_pair
    .if \channels % 2
    subw r3, r3, #2
    beq .L\name\()_pair
    .endif
    har_end \name, HAR_FRAME
.endm
