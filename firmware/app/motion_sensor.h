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

/* The rest is needed only from a sensor whose sensor.toml has [fifo]. A sample then has only the
 * HAR_BLOCK_CHANNELS channels from HAR_BLOCK_FIRST_CHANNEL on. */

/* Start only those channels, in the mode that draws least. The pin is high while a block is ready. */
bool motion_sensor_start_blocks(void);

/* Take the oldest samples, at most HAR_BLOCK_SAMPLES. Returns how many, or -1 if the sensor does not
 * answer. If the FIFO has overflowed, it empties it and adds what that held to `dropped`. */
int motion_sensor_read_block(int16_t *block, uint32_t *dropped);

#endif
