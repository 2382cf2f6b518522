/* ST's LSM6DSL accelerometer and gyroscope, at address 0x6A on the board's sensor bus. */
#include "motion_sensor.h"

#include "board.h"
#include "har_config.h"

enum { ADDRESS = 0x6A, WHO_AM_I = 0x0F, LSM6DSL_ID = 0x6A, OUTX_L_G = 0x22 };
enum { INT1_CTRL = 0x0D, CTRL1_XL = 0x10, CTRL2_G = 0x11, CTRL3_C = 0x12, CTRL4_C = 0x13 };
enum { INT1_DRDY_XL = 0x01, INT1_DRDY_G = 0x02, INT1_FIFO_THRESHOLD = 0x08 };
enum { CTRL3_RESET = 0x01, CTRL3_INCREMENT = 0x04, CTRL3_WHOLE_WORDS = 0x40 };
enum { CTRL4_READY_WHEN_SETTLED = 0x08 };
enum { CTRL6_C = 0x15, CTRL6_XL_LOW_POWER = 0x10, CTRL7_G = 0x16, CTRL7_G_LOW_POWER = 0x80 };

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

/* With the low-power bits the rate chooses the mode: low power up to 52 Hz, and normal up to 208 Hz.
 * Neither has an anti-aliasing filter. An image that sleeps also records that way. */
static bool prepare(void)
{
    uint8_t id;

    board_i2c_init(BOARD_BUS_SENSOR);
    return read_registers(WHO_AM_I, &id, 1) && id == LSM6DSL_ID && reset() &&
           write_register(CTRL3_C, CTRL3_WHOLE_WORDS | CTRL3_INCREMENT) &&
           write_register(CTRL4_C, CTRL4_READY_WHEN_SETTLED) &&
           write_register(CTRL6_C, HAR_SLEEPS ? CTRL6_XL_LOW_POWER : 0) &&
           write_register(CTRL7_G, HAR_SLEEPS ? CTRL7_G_LOW_POWER : 0);
}

/* The two run at one rate, and the pin follows the gyroscope, which is the slower to start. */
static bool power(bool accelerometer, bool gyroscope)
{
    return write_register(INT1_CTRL, gyroscope ? INT1_DRDY_G : INT1_DRDY_XL) &&
           write_register(CTRL1_XL, accelerometer ? HAR_SENSOR_RATE_CODE << 4 | HAR_SENSOR_G_CODE << 2 : 0) &&
           write_register(CTRL2_G, gyroscope ? HAR_SENSOR_RATE_CODE << 4 | HAR_SENSOR_DPS_CODE << 1 : 0);
}

bool motion_sensor_start(void)
{
    return prepare() && power(true, true);
}

bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS])
{
    return read_registers(OUTX_L_G, sample, MOTION_SENSOR_CHANNELS * sizeof *sample);
}

#if HAR_SLEEPS
enum { FIFO_CTRL1 = 0x06, FIFO_CTRL3 = 0x08, FIFO_CTRL5 = 0x0A };
enum { FIFO_STATUS1 = 0x3A, FIFO_DATA_OUT_L = 0x3E, STATUS_WORDS = 0x07FF, STATUS_OVERRUN = 0x4000 };
enum { FIFO_EVERY_XL = 0x01, FIFO_EVERY_G = 0x08, FIFO_BYPASS = 0, FIFO_CONTINUOUS = 6, FIFO_WORDS = 2048 };
enum { TRANSFER_WORDS = 126 }; /* whole samples, in the 255 bytes that one I2C transfer carries */

#define GYROSCOPE (HAR_BLOCK_FIRST_CHANNEL == 0)
#define ACCELEROMETER (HAR_BLOCK_FIRST_CHANNEL + HAR_BLOCK_CHANNELS == MOTION_SENSOR_CHANNELS)

/* The FIFO would also keep the samples from before the sensor has settled, so it starts only after some
 * good ones. The conversion lags by two samples: with as many, a block ends when a window does. */
#define SINGLE_SAMPLES 2

static uint32_t singles; /* read so far */

bool motion_sensor_start_blocks(void)
{
    singles = 0;
    return prepare() && write_register(FIFO_CTRL1, HAR_BLOCK_SAMPLES * HAR_BLOCK_CHANNELS) &&
           write_register(FIFO_CTRL3, (GYROSCOPE ? FIFO_EVERY_G : 0) | (ACCELEROMETER ? FIFO_EVERY_XL : 0)) &&
           power(ACCELEROMETER, GYROSCOPE);
}

static bool restart_fifo(void)
{
    return write_register(FIFO_CTRL5, FIFO_BYPASS) &&
           write_register(FIFO_CTRL5, HAR_SENSOR_RATE_CODE << 3 | FIFO_CONTINUOUS);
}

static int read_single(int16_t *block)
{
    int16_t sample[MOTION_SENSOR_CHANNELS];

    if (!motion_sensor_read(sample) ||
        (++singles == SINGLE_SAMPLES && !(restart_fifo() && write_register(INT1_CTRL, INT1_FIFO_THRESHOLD)))) {
        return -1;
    }
    for (int channel = 0; channel < HAR_BLOCK_CHANNELS; channel++) {
        block[channel] = sample[HAR_BLOCK_FIRST_CHANNEL + channel];
    }
    return 1;
}

int motion_sensor_read_block(int16_t *block, uint32_t *dropped)
{
    uint16_t status;

    if (singles < SINGLE_SAMPLES) {
        return read_single(block);
    }
    if (!read_registers(FIFO_STATUS1, &status, sizeof status)) {
        return -1;
    }
    if (status & STATUS_OVERRUN) { /* the oldest word may now be of any channel */
        *dropped += FIFO_WORDS / HAR_BLOCK_CHANNELS;
        return restart_fifo() ? 0 : -1;
    }
    const uint32_t waiting = (uint32_t)(status & STATUS_WORDS) / HAR_BLOCK_CHANNELS;
    const uint32_t count = waiting < HAR_BLOCK_SAMPLES ? waiting : HAR_BLOCK_SAMPLES;
    for (uint32_t left = count * HAR_BLOCK_CHANNELS; left;) {
        const uint32_t words = left < TRANSFER_WORDS ? left : TRANSFER_WORDS;
        if (!read_registers(FIFO_DATA_OUT_L, block, words * sizeof *block)) {
            return -1;
        }
        block += words;
        left -= words;
    }
    return (int)count;
}
#endif
