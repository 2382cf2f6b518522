/* har_squares of har_spread.h for Cortex-M4, as an assembler macro.
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

/* Adds the squares of one row of two channels, about their means in r1, and of their step to `next`. */
.macro har_square_pair row, next
    qsub16 \next, \next, \row
    qsub16 \row, \row, r1
    smlalbb r4, r5, \row, \row
    smlalbb r6, r7, \next, \next
    smlaltt r8, r9, \row, \row
    smlaltt r10, r11, \next, \next
.endm

/* void name(const int16_t *x, uint64_t sums[channels][2], const int16_t *mean)
 *
 * Two channels share a word; an odd count ends on a pair that overlaps the one before. It needs two channels
 * or more, `pairs` a multiple of four, and four hops within 4,095 bytes.
 * On the stack: where the rows end, the next sums, the next means, and the channels left. */
.macro har_squares name, channels, pairs, hop
    .set har_row, 2 * \channels
    .set har_hop, \hop * har_row
    har_begin \name, 20
    movw r3, #\channels
.L\name\()_channels:
    .if \channels % 2
    cmp r3, #1
    ittt eq
    subeq r0, r0, #2
    subeq r1, r1, #16
    subeq r2, r2, #2
    .endif
    mov r4, r0
    har_add r4, (\pairs*har_hop), r5
    strd r4, r1, [sp]
    ldr r1, [r2], #4
    strd r2, r3, [sp, #8]
    .irp reg, r4, r5, r6, r7, r8, r9, r10, r11
    movs \reg, #0
    .endr
.L\name\()_rows:
    .irp pair, 0, 2
    ldr r2, [r0, #\pair * har_hop]
    ldr r3, [r0, #\pair * har_hop + har_row]
    ldr r12, [r0, #(\pair + 1) * har_hop]
    ldr lr, [r0, #(\pair + 1) * har_hop + har_row]
    har_square_pair r2, r3
    har_square_pair r12, lr
    .endr
    ldr r2, [sp]
    addw r0, r0, #4 * har_hop
    cmp r0, r2
    bne .L\name\()_rows
    ldr r1, [sp, #4]
    ldrd r2, r3, [sp, #8]
    stm r1!, {r4-r11}
    har_add r0, (4-\pairs*har_hop), r4
    subs r3, r3, #2
    bgt .L\name\()_channels
    har_end \name, 20
.endm
