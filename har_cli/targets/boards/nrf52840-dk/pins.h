/* How the nRF52840 DK is wired. */
#include "nrf52840.h"

/* The J-Link's serial port, on port 0. A board without flow control leaves out the last two. */
#define SERIAL_TX_PIN 6
#define SERIAL_RX_PIN 8
#define SERIAL_RTS_PIN 5
#define SERIAL_CTS_PIN 7

/* Leave this out for a board without the DC/DC converter's inductors, which would not start. */
#define HAS_DCDC_INDUCTORS
