/* TI's INA228 power monitor, at address 0x40 on the board's meter bus. */
#ifndef INA228_H
#define INA228_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t cycles;   /* that the metered run took */
    uint8_t energy[5]; /* the ENERGY register, big-endian */
    uint8_t flags[2];  /* the DIAG_ALRT register, big-endian */
    uint8_t unused;
} energy_t;

/* Calibrate the meter and clear its accumulator. False if there is no INA228. */
bool ina228_start(void);

bool ina228_read(energy_t *reading);

#endif
