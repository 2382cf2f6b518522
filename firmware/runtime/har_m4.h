/* What the Cortex-M4 assembler macros share.
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#ifndef HAR_M4_H
#define HAR_M4_H

#include "har_thumb.h"

/* Opens a function that may use every register, with `frame` bytes of stack. */
.macro har_begin name, frame
    har_function \name
    push {r4-r11, lr}
    sub sp, sp, #\frame
.endm

.macro har_end name, frame
    add sp, sp, #\frame
    pop {r4-r11, pc}
    .size \name, . - \name
.endm

.macro har_constant reg, value
    movw \reg, #(\value) & 0xffff
    .if ((\value) >> 16) & 0xffff
    movt \reg, #((\value) >> 16) & 0xffff
    .endif
.endm

/* reg += amount, for any constant. */
.macro har_add reg, amount, scratch
    .if (\amount) >= 4096 || (\amount) <= -4096
    har_constant \scratch, (\amount)
    add \reg, \reg, \scratch
    .elseif (\amount) > 0
    addw \reg, \reg, #(\amount)
    .elseif (\amount) < 0
    subw \reg, \reg, #-(\amount)
    .endif
.endm

#endif
