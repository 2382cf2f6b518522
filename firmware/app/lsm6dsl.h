/* ST's LSM6DSL accelerometer and gyroscope, at address 0x6A on the board's sensor bus. */
#ifndef LSM6DSL_H
#define LSM6DSL_H

#include <stdbool.h>
#include <stdint.h>

#define LSM6DSL_CHANNELS 6

/* Start sampling as har_config.h says. Each new sample then raises the data-ready pin. */
bool lsm6dsl_start(void);

/* The newest sample: angular rate about x, y and z, then acceleration. It lowers the pin. */
bool lsm6dsl_read(int16_t sample[LSM6DSL_CHANNELS]);

#endif
