/* har_products of har_cosine.h for Cortex-M4, as assembler macros.
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

/* Four rows take the next `pairs` pairs of columns. After one load, four more are quicker than an LDM, and
 * into low registers each takes two bytes. */
.macro har_product_pairs pairs
    .irp pair, 0, 1, 2, 3
    .if \pair < \pairs
    ldr r3, [r0, #4 * \pair]
    ldr r4, [r2, #16 * \pair]
    ldr r5, [r2, #16 * \pair + 4]
    ldr r6, [r2, #16 * \pair + 8]
    ldr r7, [r2, #16 * \pair + 12]
    smlad r8, r3, r4, r8
    smlad r9, r3, r5, r9
    smlad r10, r3, r6, r10
    smlad r11, r3, r7, r11
    .endif
    .endr
    .if \pairs
    adds r2, #16 * \pairs
    .endif
.endm

/* void name(const int16_t *x, int32_t sums[4 * groups], const HAR_ROWS(columns) rows[groups]) */
.macro har_products name, groups, columns
    har_begin \name, 4
    movw lr, #\groups
.L\name\()_group:
    ldm r2!, {r8-r11}
    .if \columns >= 8
    movw r12, #\columns / 8
.L\name\()_columns:
    har_product_pairs 4
    adds r0, #16
    subs r12, r12, #1
    bne .L\name\()_columns
    .endif
    har_product_pairs (\columns%8/2)
    stm r1!, {r8-r11}
    har_add r0, (-16*(\columns/8)), r3
    subs lr, lr, #1
    bne .L\name\()_group
    har_end \name, 4
.endm
