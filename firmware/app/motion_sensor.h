/* What the application needs from a motion sensor. Its driver implements these, through board.h. */
#ifndef MOTION_SENSOR_H
#define MOTION_SENSOR_H

#include <stdbool.h>
#include <stdint.h>

#define MOTION_SENSOR_CHANNELS 6

/* Start sampling as the HAR_SENSOR_ settings of har_config.h say. Each new sample then raises the
 * data-ready pin. False if the sensor does not answer. */
bool motion_sensor_start(void);

/* The newest sample, in right-handed axes: angular rate about x, y and z (zeros without a
 * gyroscope), then acceleration. It lowers the pin. */
bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS]);

#endif
