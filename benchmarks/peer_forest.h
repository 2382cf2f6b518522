/* Integer features for the emlearn forest of peers.py, with the Cortex-M4's two-lane instructions.
 * For windows of PEER_TIME samples from an even number of three-axis sensors. */
#include <stdint.h>

enum { PEER_TIME = 128, PEER_OCTAVES = 4, PEER_AXIS_FEATURES = 6 + PEER_OCTAVES };

/* log2(value + 1) with four fraction bits, straight between the powers of two. */
static HAR_NOINLINE int32_t peer_log(uint64_t value)
{
    const int zeros = __builtin_clzll(value + 1);
    return 16 * (62 - zeros) + (int32_t)((value + 1) << zeros >> 59);
}

/* A signed sum over the size whose logarithm is given, on a scale that keeps their order. */
static int16_t peer_ratio(int64_t sum, int32_t log_size)
{
    const int32_t size = 256 + peer_log((uint64_t)(sum < 0 ? -sum : sum)) - log_size;
    return (int16_t)(size < 0 ? 0 : sum < 0 ? -size : size);
}

typedef uint32_t __attribute__((may_alias, aligned(2))) peer_pair_t; /* two neighbouring channels */

/* Adds the square of each half of `pair` to its own sum. */
#define PEER_ADD_SQUARES(sums, pair)                                                                         \
    __asm__("smlalbb %Q0, %R0, %2, %2; smlaltt %Q1, %R1, %2, %2" : "+&r"(sums[0]), "+r"(sums[1]) : "r"(pair))

/* For two channels at once: mean, reach below and above it, energy, skewness, and each Haar octave's share
 * of the energy. The last feature, the correlation with the next axis, is left to peer_features. */
HAR_INLINE void peer_two_axes(const int16_t *x, const int16_t *mean, int16_t *out, int time, int channels)
{
    uint32_t motion[PEER_TIME], low = 0, high = 0, spare;
    const uint32_t means = *(const peer_pair_t *)mean;
    HAR_UNROLL(8)
    for (int t = 0; t < time; t++) {
        __asm__("qsub16 %0, %4, %5; ssub16 %3, %0, %1; sel %1, %1, %0; ssub16 %3, %0, %2; sel %2, %0, %2"
                : "=&r"(motion[t]), "+r"(low), "+r"(high), "=&r"(spare)
                : "r"(*(const peer_pair_t *)(x + t * channels)), "r"(means)
                : "cc");
    }
    int32_t energy[2];
    HAR_UNROLL(2)
    for (int half = 0; half < 2; half++) {
        int64_t squares = 0, cubes = 0;
        HAR_UNROLL(8)
        for (int t = 0; t < time; t++) {
            const int32_t d = (int16_t)(motion[t] >> 16 * half);
            __asm__("mul %2, %3, %3; smlal %Q0, %R0, %3, %3; smlal %Q1, %R1, %2, %3"
                    : "+&r"(squares), "+&r"(cubes), "=&r"(spare)
                    : "r"(d));
        }
        int16_t *own = out + half * PEER_AXIS_FEATURES;
        energy[half] = peer_log((uint64_t)squares);
        own[0] = mean[half];
        own[1] = (int16_t)(low >> 16 * half);
        own[2] = (int16_t)(high >> 16 * half);
        own[3] = (int16_t)energy[half];
        own[4] = peer_ratio(cubes, 3 * energy[half] / 2);
    }
    HAR_UNROLL(1)
    for (int level = 0; level < PEER_OCTAVES; level++) {
        int64_t squares[2] = {0};
        const uint32_t *from = motion;
        HAR_UNROLL(1)
        for (uint32_t *to = motion; to != motion + (time >> (level + 1)); to += 8, from += 16) {
            HAR_UNROLL(8)
            for (int i = 0; i < 8; i++) {
                __asm__("qsub16 %0, %3, %2; shadd16 %1, %2, %3"
                        : "=&r"(spare), "=r"(to[i])
                        : "r"(from[2 * i]), "r"(from[2 * i + 1]));
                PEER_ADD_SQUARES(squares, spare);
            }
        }
        out[5 + level] = (int16_t)(peer_log((uint64_t)squares[0]) - energy[0]);
        out[PEER_AXIS_FEATURES + 5 + level] = (int16_t)(peer_log((uint64_t)squares[1]) - energy[1]);
    }
}

HAR_INLINE void peer_features(const int16_t *x, const int16_t *mean, int16_t *out, int time, int channels)
{
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c += 2) {
        peer_two_axes(x + c, mean + c, out + c * PEER_AXIS_FEATURES, time, channels);
    }
    HAR_UNROLL(1)
    for (int c = 0; c < channels; c += 3) {
        int64_t products[3] = {0};
        HAR_UNROLL(4)
        for (int t = 0; t < time; t++) {
            const int16_t *row = x + t * channels + c;
            const int32_t u = row[0] - mean[c], v = row[1] - mean[c + 1], w = row[2] - mean[c + 2];
            products[0] += (int64_t)u * v;
            products[1] += (int64_t)v * w;
            products[2] += (int64_t)w * u;
        }
        HAR_UNROLL(3)
        for (int axis = 0; axis < 3; axis++) {
            const int a = c + axis, b = c + (axis + 1) % 3;
            const int32_t log_size = (out[a * PEER_AXIS_FEATURES + 3] + out[b * PEER_AXIS_FEATURES + 3]) / 2;
            out[(a + 1) * PEER_AXIS_FEATURES - 1] = peer_ratio(products[axis], log_size);
        }
    }
}
