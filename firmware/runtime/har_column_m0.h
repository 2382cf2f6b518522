/* har_column of har_column.h for a Cortex-M0, M0+ or M23, whose only product is 32 bits wide.
 *
 * One product does two taps. The upper half of (x0 + x1 * 2^16) * (w1 + w0 * 2^16) is x0 * w0 + x1 * w1, once it
 * is rounded to cancel x0 * w1 in the lower half. ASRS leaves that rounding in the carry, and ADCS adds it.
 *
 *   r0 packed input   r1 constants   r2, r3 scratch   r4 to r7 sums
 *   r8 output   r9 its end   r10 HAR_M0_OFFSET   r12 the packed input's end
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_thumb.h"

    .set HAR_M0_OFFSET, 0x8080 /* 128.5 in Q8: it rounds an int8, and makes it a position from 0 to 255 */

/* Two int16 to x0 + x1 * 2^16, which differs if x0 is negative. r7 is 2^16. */
.macro har_m0_pack word
    lsls r5, \word, #1
    ands r5, r7
    subs \word, \word, r5
.endm

.macro har_m0_two_taps
    ldm r0!, {r2}
    .irp sum, r4, r5, r6, r7
    ldm r1!, {r3}
    muls r3, r2, r3
    asrs r3, r3, #16
    adcs \sum, r3
    .endr
.endm

/* A sum of 24 bits times its multiplier, from three products of halves. It leaves a saturated position in Q8. */
.macro har_m0_requantize sum, channel
    ldrh r2, [r1, #4 * \channel]
    ldrh r3, [r1, #4 * \channel + 2]
    muls r3, \sum, r3
    asrs r0, \sum, #16
    muls r0, r2, r0
    adds r3, r3, r0
    uxth \sum, \sum
    muls \sum, r2, \sum
    lsrs \sum, \sum, #16
    adds \sum, \sum, r3
    add \sum, r10
    lsrs r0, \sum, #16
    beq 1f
    mvns \sum, \sum
    asrs \sum, \sum, #31
    uxth \sum, \sum
1:
.endm

/* That position to the output, by the spline at r1, which moves on to the next one. */
.macro har_m0_spline sum, points, bits
    .if \points == 0
    lsrs \sum, \sum, #8
    subs \sum, #128
    .elseif \bits == 0
    lsrs r0, \sum, #8
    ldrsb \sum, [r1, r0]
    adds r1, #128
    adds r1, #\points - 128
    .else
    lsrs r0, \sum, #8 + \bits
    ldrsb r2, [r1, r0]
    adds r0, #1
    ldrsb r3, [r1, r0]
    subs r3, r3, r2
    lsls \sum, \sum, #24 - \bits
    lsrs \sum, \sum, #32 - \bits
    muls \sum, r3, \sum
    asrs \sum, \sum, #\bits
    adcs \sum, r2
    adds r1, #\points
    .endif
.endm

/* void name(const int16_t *x, int16_t *y, const void *groups, uint32_t shape)
 *
 * x is aligned to four bytes, and is packed into as much stack as it takes itself. `points` is 0 for no splines. */
.macro har_column_m0 name, points, bits
    har_function \name
    push {r4-r7, lr}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    push {r4-r6}
    mov r8, r1
    lsrs r4, r3, #16
    lsls r4, r4, #3
    adds r4, r4, r1
    mov r9, r4
    mov r1, r2
    movs r7, #HAR_M0_OFFSET >> 8
    lsls r7, r7, #8
    adds r7, #HAR_M0_OFFSET & 255
    mov r10, r7

    mov r12, sp
    uxth r3, r3
    lsls r3, r3, #3
    mov r4, sp
    subs r4, r4, r3
    mov sp, r4
    movs r7, #1
    lsls r7, r7, #16
.L\name\()_pack:
    ldm r0!, {r2, r3}
    har_m0_pack r2
    har_m0_pack r3
    stm r4!, {r2, r3}
    cmp r4, r12
    bne .L\name\()_pack

.L\name\()_group:
    ldm r1!, {r4-r7}
    mov r0, sp
.L\name\()_step:
    har_m0_two_taps
    har_m0_two_taps
    cmp r0, r12
    bne .L\name\()_step

    har_m0_requantize r4, 0
    har_m0_requantize r5, 1
    har_m0_requantize r6, 2
    har_m0_requantize r7, 3
    adds r1, #16
    .irp sum, r4, r5, r6, r7
    har_m0_spline \sum, \points, \bits
    .endr
    mov r0, r8
    strh r4, [r0, #0]
    strh r5, [r0, #2]
    strh r6, [r0, #4]
    strh r7, [r0, #6]
    adds r0, #8
    mov r8, r0
    cmp r0, r9
    beq .L\name\()_done
    b .L\name\()_group

.L\name\()_done:
    mov sp, r12
    pop {r4-r6}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    pop {r4-r7, pc}
    .size \name, . - \name
.endm
