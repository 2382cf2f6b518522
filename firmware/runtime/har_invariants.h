/* Inputs that no turn or mirror of the sensor changes: its parts along and across gravity.
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef HAR_INVARIANTS_H
#define HAR_INVARIANTS_H

#include "har_arith.h"

#define HAR_DIRECTION_BITS 14 /* of a direction, whose parts lie from -1 to 1 */

/* Each part fits int16. */
typedef struct {
    int32_t x, y, z;
} har_vector_t;

/* Rounded down. */
static int32_t har_length(const har_vector_t *v)
{
    const uint32_t square = (uint32_t)(v->x * v->x) + (uint32_t)(v->y * v->y) + (uint32_t)(v->z * v->z);
    return square ? (int32_t)har_root(square) : 0;
}

HAR_INLINE har_vector_t har_direction(har_vector_t v, int32_t length)
{
    const int32_t one = (int32_t)1 << HAR_DIRECTION_BITS, divisor = length ? length : 1;
    const har_vector_t direction = {v.x * one / divisor, v.y * one / divisor, v.z * one / divisor};
    return direction;
}

HAR_INLINE int32_t har_unscaled(int32_t product)
{
    return (product + har_half(HAR_DIRECTION_BITS)) >> HAR_DIRECTION_BITS;
}

HAR_INLINE int32_t har_along(har_vector_t v, har_vector_t direction)
{
    return har_unscaled(v.x * direction.x + v.y * direction.y + v.z * direction.z);
}

HAR_INLINE har_vector_t har_cross(har_vector_t direction, har_vector_t v, int32_t limit)
{
    const har_vector_t product = {har_saturate(har_unscaled(direction.y * v.z - direction.z * v.y), limit),
                                  har_saturate(har_unscaled(direction.z * v.x - direction.x * v.z), limit),
                                  har_saturate(har_unscaled(direction.x * v.y - direction.y * v.x), limit)};
    return product;
}

/* y[channels] is x, but for the axes of `count` sensors. Each has four entries in `sensors`: the places of its
 * x, y and z, and that of its gravity in x. A sensor with -1 there follows its site's accelerometer. Returns 1. */
HAR_INLINE int har_invariants_push(const int16_t *x, int16_t *y, int channels, const int16_t *sensors, int count)
{
    har_vector_t up = {0, 0, 0}, side = {0, 0, 0}, forward = {0, 0, 0};
    for (int c = 0; c < channels; c++) {
        y[c] = x[c];
    }
    for (int i = 0; i < count; i++, sensors += 4) {
        const har_vector_t v = {x[sensors[0]], x[sensors[1]], x[sensors[2]]};
        int32_t parts[3];
        if (sensors[3] >= 0) {
            const har_vector_t gravity = {x[sensors[3]], x[sensors[3] + 1], x[sensors[3] + 2]};
            up = har_direction(gravity, har_length(&gravity));
            const har_vector_t across = har_cross(up, v, 32768);
            parts[0] = har_along(v, up);
            parts[1] = har_length(&across);
            parts[2] = har_length(&v);
            side = har_direction(across, parts[1]);
            forward = har_cross(side, up, (int32_t)1 << HAR_DIRECTION_BITS);
        } else {
            const int32_t yaw = har_along(v, up), roll = har_along(v, forward);
            parts[0] = yaw < 0 ? -yaw : yaw;
            parts[1] = roll < 0 ? -roll : roll;
            parts[2] = har_along(v, side);
        }
        for (int axis = 0; axis < 3; axis++) {
            y[sensors[axis]] = (int16_t)har_saturate(parts[axis], 32768);
        }
    }
    return 1;
}

#endif
