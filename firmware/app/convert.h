/* From the sensor's samples to the model's: axes, units and rate. har_cli/program/sensor.py defines it. */
#ifndef CONVERT_H
#define CONVERT_H

#include <stdbool.h>
#include <stdint.h>

#include "har_config.h"

typedef struct {
    int16_t history[HAR_CONVERT_CHANNELS][4]; /* oldest first */
    uint32_t seen;                            /* sensor samples, up to 2 */
    uint32_t phase; /* of the next output after history[1], in 1 / HAR_CONVERT_PHASES of a sample */
    uint32_t clipped; /* sensor samples at which the sensor or an output was at its limit */
} convert_t;

void convert_init(convert_t *state);

/* Take one sensor sample. True if `out` now holds a model sample, which lags by one to two. */
bool convert_push(convert_t *state, const int16_t *sensor, int16_t out[HAR_CONVERT_CHANNELS]);

#endif
