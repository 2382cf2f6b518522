/* ST's LSM6DSL accelerometer and gyroscope, at address 0x6A on the board's sensor bus. */
#include "motion_sensor.h"

#include "board.h"
#include "har_config.h"

enum { ADDRESS = 0x6A, WHO_AM_I = 0x0F, LSM6DSL_ID = 0x6A, OUTX_L_G = 0x22 };
enum { INT1_CTRL = 0x0D, CTRL1_XL = 0x10, CTRL2_G = 0x11, CTRL3_C = 0x12, CTRL4_C = 0x13 };
enum { INT1_DRDY_G = 0x02, CTRL3_RESET = 0x01, CTRL3_INCREMENT = 0x04, CTRL3_WHOLE_WORDS = 0x40 };
enum { CTRL4_READY_WHEN_SETTLED = 0x08 };

static bool write_register(uint8_t index, uint8_t value)
{
    const uint8_t bytes[2] = {index, value};
    return board_i2c(BOARD_BUS_SENSOR, ADDRESS, bytes, sizeof bytes, 0, 0);
}

static bool read_registers(uint8_t first, void *values, uint32_t count)
{
    return board_i2c(BOARD_BUS_SENSOR, ADDRESS, &first, 1, values, count);
}

/* The sensor keeps its power through the chip's resets, and so whatever other firmware set. */
static bool reset(void)
{
    uint8_t control = CTRL3_RESET;
    bool answers = write_register(CTRL3_C, CTRL3_RESET | CTRL3_INCREMENT);

    for (int polls = 0; answers && control & CTRL3_RESET && polls < 100; polls++) {
        answers = read_registers(CTRL3_C, &control, 1);
    }
    return answers && !(control & CTRL3_RESET);
}

bool motion_sensor_start(void)
{
    uint8_t id;

    board_i2c_init(BOARD_BUS_SENSOR);
    /* The two run at one rate, and the pin follows the gyroscope, which is the slower to start. */
    return read_registers(WHO_AM_I, &id, 1) && id == LSM6DSL_ID && reset() &&
           write_register(CTRL3_C, CTRL3_WHOLE_WORDS | CTRL3_INCREMENT) &&
           write_register(CTRL4_C, CTRL4_READY_WHEN_SETTLED) &&
           write_register(INT1_CTRL, INT1_DRDY_G) &&
           write_register(CTRL1_XL, HAR_SENSOR_RATE_CODE << 4 | HAR_SENSOR_G_CODE << 2) &&
           write_register(CTRL2_G, HAR_SENSOR_RATE_CODE << 4 | HAR_SENSOR_DPS_CODE << 1);
}

bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS])
{
    return read_registers(OUTX_L_G, sample, MOTION_SENSOR_CHANNELS * sizeof *sample);
}
