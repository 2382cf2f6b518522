#include "ina228.h"

#include "board.h"
#include "har_config.h"

enum { ADDRESS = 0x40 };
enum { CONFIG = 0x00, ADC_CONFIG = 0x01, SHUNT_CAL = 0x02, ENERGY = 0x09, DIAG_ALRT = 0x0B };
enum { DEVICE_ID = 0x3F, INA228_ID = 0x228 };

#define CONFIG_RSTACC 0x4000u
/* Bus and shunt voltage in turn without pause, 540 us each, no averaging. */
#define ADC_CONTINUOUS (0xBu << 12 | 4u << 9 | 4u << 6)

static bool write_register(uint8_t index, uint16_t value)
{
    const uint8_t bytes[3] = {index, (uint8_t)(value >> 8), (uint8_t)value};
    return board_i2c(BOARD_BUS_METER, ADDRESS, bytes, sizeof bytes, 0, 0);
}

static bool read_register(uint8_t index, uint8_t *bytes, uint32_t count)
{
    return board_i2c(BOARD_BUS_METER, ADDRESS, &index, 1, bytes, count);
}

bool ina228_start(void)
{
    uint8_t id[2];

    board_i2c_init(BOARD_BUS_METER);
    return read_register(DEVICE_ID, id, sizeof id) && (id[0] << 4 | id[1] >> 4) == INA228_ID &&
           write_register(SHUNT_CAL, HAR_METER_SHUNT_CAL) &&
           write_register(ADC_CONFIG, ADC_CONTINUOUS) && write_register(CONFIG, CONFIG_RSTACC) &&
           write_register(CONFIG, 0);
}

bool ina228_read(energy_t *reading)
{
    /* The flags first: reading the energy clears its overflow flag. */
    return read_register(DIAG_ALRT, reading->flags, sizeof reading->flags) &&
           read_register(ENERGY, reading->energy, sizeof reading->energy);
}
