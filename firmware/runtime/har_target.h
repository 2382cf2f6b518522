/* Whether the assembly kernels are used. Both C and assembly include this file.
 * They need Thumb-2 with the DSP extension and a GNU-style assembler: GCC or Clang for
 * a Cortex-M4, M7 or M33. Everything else gets plain C, with the same results; so does -DHAR_PORTABLE.
 * A streaming network's kernel makes only aligned accesses (HAR_ALIGNED_ASSEMBLY). Those that work on
 * whole windows also need unaligned loads (HAR_ASSEMBLY). A Cortex-M0, M0+ or M23 has a kernel of its own
 * for a streaming network (HAR_M0_ASSEMBLY).
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_TARGET_H
#define HAR_TARGET_H

/* Given no -mcpu, an Arm compiler builds for an ARM7, whose code links for a Cortex-M and then faults. */
#if defined(__arm__) && defined(__ARM_ARCH) && __ARM_ARCH < 6 && !defined(__linux__) && !defined(HAR_PORTABLE)
#ifdef __ASSEMBLER__
/* Some Arduino cores give -mcpu to C files only. The kernels are assembled, and linked if the C calls them. */
.cpu cortex-m4
.object_arch armv6s-m
#define HAR_ASSEMBLY 1
#define HAR_ALIGNED_ASSEMBLY 1
#else
#error "No Cortex-M was named: give this library your firmware's -mcpu. For an ARM7 or ARM9, define HAR_PORTABLE."
#endif
#elif defined(__GNUC__) && defined(__thumb2__) && defined(__ARMEL__) && defined(__ARM_FEATURE_DSP) &&           \
    !defined(HAR_PORTABLE)
#define HAR_ALIGNED_ASSEMBLY 1
#ifdef __ARM_FEATURE_UNALIGNED
#define HAR_ASSEMBLY 1
#else
#define HAR_ASSEMBLY 0
#endif
#else
#define HAR_ALIGNED_ASSEMBLY 0
#define HAR_ASSEMBLY 0
#endif

#if defined(__GNUC__) && defined(__ARMEL__) && !defined(__linux__) && !defined(HAR_PORTABLE) &&              \
    (defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_8M_BASE__) || __ARM_ARCH < 6)
#define HAR_M0_ASSEMBLY 1
#else
#define HAR_M0_ASSEMBLY 0
#endif

#endif
