#include "board.h"
#include "har_config.h"
#include "motion_sensor.h"

enum { ADDRESS = 0x19, START = 0x01, SAMPLE = 0x02 };

bool motion_sensor_start(void)
{
    const uint8_t command[3] = {START, HAR_SENSOR_RATE_CODE, HAR_SENSOR_G_CODE};

    board_i2c_init(BOARD_BUS_SENSOR);
    return board_i2c(BOARD_BUS_SENSOR, ADDRESS, command, sizeof command, 0, 0);
}

bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS])
{
    const uint8_t command = SAMPLE;
    uint8_t bytes[6];

    if (!board_i2c(BOARD_BUS_SENSOR, ADDRESS, &command, 1, bytes, sizeof bytes)) {
        return false;
    }
    for (int axis = 0; axis < 3; axis++) {
        sample[axis] = 0;
        sample[3 + axis] = (int16_t)(bytes[2 * axis] << 8 | bytes[2 * axis + 1]);
    }
    return true;
}
