/* har_patch of har_patch.h for Cortex-M4, as an assembler macro, for patches of eight rows that are averaged
 * in pairs. Loads stand together, because each but the first then takes one cycle. Every access is aligned.
 *
 *   r0 input   r1 output   r2 sums   r3 the sums of the patch before   r4 to r7 averages   lr the table's middle
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#include "har_m4.h"

/* Leaves the pair's average in `first` and its step in `second`. */
.macro har_patch_pair first, second
    sub \second, \second, \first
    add \first, \first, \second, asr #1
.endm

/* r9 is the channel's gain, and r11 its offset. */
.macro har_patch_index value, shift
    smlabb \value, \value, r9, r11
    ssat r10, #9, \value, asr #\shift + 4
    .if \shift
    ssat \value, #9, \value, asr #\shift
    .else
    ssat \value, #9, \value
    .endif
    add \value, \value, r10
.endm

/* void name(const int16_t *x, har_activation_t *y, uint32_t *sums, int32_t *before,
 *           const HAR_COMPANDER(channels) *constants)
 *
 * `width` is sizeof(har_activation_t). On the stack: the next multiplier, and where x's first row ends. */
.macro har_patch name, channels, shift, width
    har_begin \name, 12
    ldr r4, [sp, #48]
    add lr, r4, #512
    add r4, r4, #1024
    add r5, r0, #2 * \channels
    stm sp, {r4, r5}
.L\name\()_channel:
    .set har_index, 0
    .irp reg, r4, r8, r5, r9, r6, r10, r7, r11
    ldrsh \reg, [r0, #har_index * 2 * \channels]
    .set har_index, har_index + 1
    .endr
    ldr r12, [r2, #12]
    adds r0, #2
    har_patch_pair r4, r8
    har_patch_pair r5, r9
    har_patch_pair r6, r10
    har_patch_pair r7, r11

    /* The squares of the steps, saturated at 32 bits. One square alone fits them. */
    mul r8, r8, r8
    adds r12, r12, r8
    mov r8, #0
    .irp step, r9, r10, r11
    smlal r12, r8, \step, \step
    .endr
    adcs r8, r8, #0
    it ne
    movne r12, #-1

    ldm r2, {r8, r9, r10}
    .irp average, r4, r5, r6, r7
    smlal r8, r9, \average, \average
    .endr
    add r11, r4, r5
    add r11, r11, r6
    add r11, r11, r7
    add r10, r10, r11
    stm r2!, {r8, r9, r10, r12}

    ldr r10, [r3]
    ldr r8, [sp]
    ldr r12, [sp, #4]
    str r11, [r3], #4
    ldrsh r9, [r8], #2
    str r8, [sp]
    add r10, r10, r11
    add r10, r10, #4
    asr r10, r10, #3
    movw r11, #(1 << \shift) / 2
    mls r11, r10, r9, r11
    .irp value, r4, r5, r6, r7
    har_patch_index \value, \shift
    .endr
    .irp value, r4, r5, r6, r7
    ldrsb \value, [lr, \value]
    .endr
    .set har_index, 0
    .irp value, r4, r5, r6, r7
    .if \width == 2
    strh \value, [r1, #har_index * 2 * \channels]
    .else
    strb \value, [r1, #har_index * \channels]
    .endif
    .set har_index, har_index + 1
    .endr
    adds r1, #\width
    cmp r0, r12
    bne .L\name\()_channel
    har_end \name, 12
.endm
