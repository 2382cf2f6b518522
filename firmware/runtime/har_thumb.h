/* What the assembler macros of every Cortex-M core share.
 * SPDX-License-Identifier: Apache-2.0 */
/* clang-format off */
#ifndef HAR_THUMB_H
#define HAR_THUMB_H

    .syntax unified
    .thumb

/* Opens a global function in a section of its own, which the linker drops if nothing calls it. */
.macro har_function name
    .section .text.\name, "ax", %progbits
    .global \name
    .type \name, %function
    .p2align 2
    .thumb_func
\name:
.endm

#endif
