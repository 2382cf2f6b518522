/* What the application needs from a board. A port implements these and nothing else. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

#define REG(address) (*(volatile uint32_t *)(address))

/* Bring up the clock that board.toml states, and the serial port at 921,600 baud, 8N1. */
void board_init(void);

/* The next byte from the serial port, or -1 at once if there is none. */
int board_receive(void);

void board_send(uint8_t byte);

/* The chip's unique id. A board that has none leaves the zeros, and is never taken for silicon. */
void board_unique_id(uint32_t id[3]);

/* Only for a board whose board.toml says `idles`: rest the core while nothing is waiting. It must return
 * before a byte is lost. With a sensor it must return within a quarter of a sample's period, and
 * cpu_cycles must count that time. */
void board_idle(void);

/* The rest is needed only by images with a sensor or a meter. */
typedef enum { BOARD_BUS_SENSOR, BOARD_BUS_METER } board_bus_t;

void board_i2c_init(board_bus_t bus);

/* Write `sent` bytes to a 7-bit address, then read `wanted` bytes. False if it fails or stalls. */
bool board_i2c(board_bus_t bus, uint8_t address, const uint8_t *out, uint32_t sent, uint8_t *in,
               uint32_t wanted);

/* The level of the sensor's data-ready pin. */
bool board_sensor_ready(void);

/* The rest is needed only by a board that sleeps: one whose board.toml has [power.sleep]. */
typedef enum {
    BOARD_PACE_FULL,   /* as after board_init */
    BOARD_PACE_SERIAL, /* a slow core, which can still send */
    BOARD_PACE_SENSOR  /* a slow core, which can still use the sensor's bus; the serial port may be off */
} board_pace_t;

typedef enum {
    BOARD_WAKE_SENSOR, /* its pin is high */
    BOARD_WAKE_SERIAL, /* the line has stirred since board_prepare_sleep; those bytes may be lost */
    BOARD_WAKE_TIMER   /* neither came within `longest_ms`, or up to twice that */
} board_wake_t;

/* Call it before each series of the two below, and end the series at BOARD_PACE_FULL. */
void board_prepare_sleep(uint32_t longest_ms);

void board_set_pace(board_pace_t pace);

/* Sleep until there is a cause to wake, and return it at BOARD_PACE_SENSOR. */
board_wake_t board_sleep(void);

#endif
