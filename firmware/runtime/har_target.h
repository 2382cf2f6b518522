/* Whether the assembly kernels are used. Both C and assembly include this file.
 * They need Thumb-2 with the DSP extension, unaligned loads and a GNU-style assembler: GCC or Clang for
 * a Cortex-M4, M7 or M33. Everything else gets plain C, with the same results; so does -DHAR_PORTABLE.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_TARGET_H
#define HAR_TARGET_H

#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARMEL__) && defined(__ARM_FEATURE_DSP) &&           \
    defined(__ARM_FEATURE_UNALIGNED) && !defined(HAR_PORTABLE)
#define HAR_ASSEMBLY 1
#else
#define HAR_ASSEMBLY 0
#endif

#endif
