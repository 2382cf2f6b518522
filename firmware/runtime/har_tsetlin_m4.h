/* har_vote of har_tsetlin.h for Cortex-M4, as an assembler macro. It keeps everything in registers and the
 * four loads of a pair of literals together, which takes three quarters of the time of the C.
 * It needs a 16-bit stream that is neither ranged nor clipped, and no clause without literals.
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

/* Tests the clause from r4 to r5 at up to 49 positions from `base`, and adds its weight if it matches.
 * r0 is the rows, r1 the same plus three bytes; r6 and r7 are the positions that still match. */
.macro har_test_clause base, positions
    .set har_left, \positions - \base
    .if har_left >= 25
    mvn r6, #0xfe000000
    .else
    har_constant r6, ((1<<har_left)-1)
    .endif
    .if har_left >= 49
    mvn r7, #0xfe000000
    .elseif har_left > 25
    har_constant r7, ((1<<(har_left-24))-1)
    .endif
1:  ldr r3, [r4], #4
    ubfx r8, r3, #3, #13
    lsr r9, r3, #19
    .if \base
    addw r8, r8, #\base / 8
    addw r9, r9, #\base / 8
    .endif
    and r10, r3, #7
    ubfx r3, r3, #16, #3
    .if har_left > 25
    ldr r2, [r1, r8]
    ldr r11, [r1, r9]
    .endif
    ldr r8, [r0, r8]
    ldr r9, [r0, r9]
    lsr r8, r8, r10
    lsr r9, r9, r3
    and r6, r6, r8
    ands r6, r6, r9
    .if har_left > 25
    lsr r2, r2, r10
    lsr r11, r11, r3
    ands r7, r7, r2
    and r7, r7, r11
    orrs r2, r6, r7
    .endif
    beq 2f
    cmp r4, r5
    bne 1b
    ldrsh r3, [lr, #2]
    add r12, r12, r3
    .if har_left > 49
    b 3f
    .endif
2:
.endm

/* void name(const uint8_t *rows, int32_t *sums, const int32_t *sizes, const uint16_t *stream)
 * lr is the clause and r12 the sum. The stack holds sums, sizes, the classes left and the class's end. */
.macro har_vote name, classes, positions, passes
    har_begin \name, 20
    strd r1, r2, [sp]
    movw r2, #\classes
    str r2, [sp, #8]
    adds r1, r0, #3
    mov r5, r3
.L\name\()_class:
    ldr r2, [sp, #4]
    ldr r3, [r2], #4
    str r2, [sp, #4]
    add r3, r5, r3, lsl #1
    str r3, [sp, #12]
    mov r12, #0
    b 3f
    .p2align 2
.L\name\()_clause:
    ldrh r3, [r5]
    mov lr, r5
    adds r4, r5, #4
    add r5, r4, r3, lsl #1
    har_test_clause 0, \positions
    .set har_base, 48
    .rept \passes - 1
    add r4, lr, #4
    har_test_clause har_base, \positions
    .set har_base, har_base + 48
    .endr
3:  ldr r3, [sp, #12]
    cmp r5, r3
    bne .L\name\()_clause
    ldr r2, [sp]
    str r12, [r2], #4
    str r2, [sp]
    ldr r2, [sp, #8]
    subs r2, r2, #1
    str r2, [sp, #8]
    bne .L\name\()_class
    har_end \name, 20
.endm
