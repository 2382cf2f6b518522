/* A layer through Arm's CMSIS-NN, in any release from 4.1 on.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_CMSIS_NN_H
#define HAR_CMSIS_NN_H

#include "arm_nnsupportfunctions.h"

#include "har_arith.h"

/* CMSIS-NN has no version number for the preprocessor, so each release is known by a macro that it added.
 * 24.02 gave the matrix product the length of an output row. It added no macro, so har marks its copy. */
#if defined(MAX_COL_COUNT) || defined(HAR_CMSIS_NN_24_02)
#define HAR_CMSIS_NN_STRIDES(output, input) (output), (input)
#else
#define HAR_CMSIS_NN_STRIDES(output, input) (input)
#ifdef ARM_NNSUPPORTFUNCTIONS_H
#define HAR_CMSIS_NN_FETCHED /* the copy that har fetches, 5.0 with a renamed include guard */
#endif
#endif

/* y[positions][channels] from `taps` values of x at each position, `hop` apart. `multiplier` is Q31, and
 * `no_shift` holds a zero for each channel: CMSIS-NN then rounds once, whichever way it was built.
 * With a row stride the matrix product is the convolution, and is quicker than Arm's wrapper for it. */
HAR_INLINE void har_cmsis_nn_layer(const int8_t *x, const int8_t *weight, const int32_t *bias, int8_t *y,
                                   const int32_t *multiplier, const int32_t *no_shift, int32_t positions,
                                   int32_t channels, int32_t taps, int32_t hop)
{
    /* The matrix product is slow for one position. The vector kernels are not used with Helium, where they would
     * need each channel's sum of weights. 7.0 has one with a multiplier for each channel. */
#if defined(REVERSE_TCOL_EFFICIENT_THRESHOLD) && !defined(ARM_MATH_MVEI)
    if (positions == 1) {
        arm_nn_vec_mat_mult_t_per_ch_s8(x, weight, 0, bias, y, 0, 0, multiplier, no_shift, taps, channels, -128,
                                        127, 1, 0);
        return;
    }
#elif defined(HAR_CMSIS_NN_FETCHED) && defined(ARM_MATH_DSP) && !defined(ARM_MATH_MVEI)
    if (positions == 1) {
        HAR_UNROLL(1)
        for (int32_t c = 0; c < channels; c++) {
            arm_nn_vec_mat_mult_t_s8(x, weight + c * taps, 0, bias + c, y + c, 0, 0, multiplier[c], 0, taps, 1, -128,
                                     127, 1);
        }
        return;
    }
#endif
    arm_nn_mat_mult_nt_t_s8(x, weight, bias, y, multiplier, no_shift, positions, channels, taps, 0, 0, -128, 127,
                            HAR_CMSIS_NN_STRIDES(channels, hop));
}

#endif
