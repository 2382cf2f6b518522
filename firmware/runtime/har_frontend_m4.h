/* har_mean_counts and har_compand of har_frontend.h for Cortex-M4, as assembler macros.
 *
 * Both walk down one channel at a time, eight samples to a group. A load that follows a load takes one
 * cycle instead of two, and compilers do not keep loads together: these take half the time of the C.
 * Both need sixteen rows to lie within 4,095 bytes: at most 127 channels.
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

/* `action register, row` for `count` rows from `first`, each with its own register. */
.macro har_rows action, first, count
    .set har_index, 0
    .irp reg, r3, r4, r5, r6, r7, r8, r9, r10
    .if har_index < \count
    \action \reg, (\first+har_index)
    .endif
    .set har_index, har_index + 1
    .endr
.endm

.macro har_load_sample reg, row
    ldrsh \reg, [r0, #\row * har_x_row]
.endm

.macro har_sum_sample reg, row
    add r2, r2, \reg
.endm

.macro har_sum_rows count
    har_rows har_load_sample, 0, \count
    har_rows har_sum_sample, 0, \count
    har_rows har_load_sample, 8, (\count-8)
    har_rows har_sum_sample, 8, (\count-8)
.endm

/* void name(const int16_t *x, int16_t *mean) */
.macro har_mean name, time, channels
    .set har_x_row, 2 * \channels
    har_begin \name, 4
    movw r11, #\channels
.L\name\()_channel:
    har_constant r2, (\time*32768+\time/2)
    .if \time >= 16
    movw r12, #\time / 16
.L\name\()_rows:
    har_sum_rows 16
    addw r0, r0, #16 * har_x_row
    subs r12, r12, #1
    bne .L\name\()_rows
    .endif
    har_sum_rows (\time%16)
    movw r3, #\time
    udiv r2, r2, r3
    sub r2, r2, #32768
    strh r2, [r1], #2
    har_add r0, (2-\time/16*16*har_x_row), r3
    subs r11, r11, #1
    bne .L\name\()_channel
    har_end \name, 4
.endm

/* r11 is the channel's gain, r12 its offset, r2 the middle of the table. */
.macro har_table_index reg, row
    smlabb \reg, \reg, r11, r12
    ssat lr, #9, \reg, asr #har_shift + 4
    .if har_shift
    ssat \reg, #9, \reg, asr #har_shift
    .else
    ssat \reg, #9, \reg
    .endif
    add \reg, \reg, lr
.endm

.macro har_table_entry reg, row
    ldrsb \reg, [r2, \reg]
.endm

.macro har_store_entry reg, row
    .if har_width == 2
    strh \reg, [r1, #\row * har_y_row]
    .else
    strb \reg, [r1, #\row * har_y_row]
    .endif
.endm

.macro har_compand_rows count
    .irp first, 0, 8
    .irp action, har_load_sample, har_table_index, har_table_entry, har_store_entry
    har_rows \action, \first, (\count-\first)
    .endr
    .endr
.endm

/* void name(const int16_t *x, har_activation_t *y, const int16_t *mean, const HAR_COMPANDER(channels) *constants)
 *
 * `width` is sizeof(har_activation_t).
 * On the stack: the next mean, the next multiplier, the channels left, and where the channel's loop ends. */
.macro har_compand name, time, channels, shift, width
    .set har_shift, \shift
    .set har_width, \width
    .set har_x_row, 2 * \channels
    .set har_y_row, \width * \channels
    .set har_looped, \time / 16 * 16
    har_begin \name, 20
    mov r4, r2
    add r2, r3, #512
    add r5, r3, #1024
    movw r6, #\channels
.L\name\()_channel:
    ldrsh r12, [r4], #2
    ldrsh r11, [r5], #2
    mov r7, r0
    har_add r7, (har_looped*har_x_row), r3
    stm sp, {r4-r7}
    movw r3, #(1 << \shift) / 2
    mls r12, r12, r11, r3
    .if har_looped
.L\name\()_rows:
    har_compand_rows 16
    ldr r3, [sp, #12]
    addw r0, r0, #16 * har_x_row
    addw r1, r1, #16 * har_y_row
    cmp r0, r3
    bne .L\name\()_rows
    .endif
    har_compand_rows (\time%16)
    har_add r0, (2-har_looped*har_x_row), r3
    har_add r1, (\width-har_looped*har_y_row), r3
    ldm sp, {r4-r6}
    subs r6, #1
    bne .L\name\()_channel
    har_end \name, 20
.endm
