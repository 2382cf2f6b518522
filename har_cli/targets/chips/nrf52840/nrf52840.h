/* The nRF52840 registers that the firmware uses, under the names of Nordic's SVD file. */
#ifndef NRF52840_H
#define NRF52840_H

#include "board.h"

/* PERIPHERAL_BASE is an address, PERIPHERAL_REGISTER an offset from it, PERIPHERAL_REGISTER_FIELD
 * the position of a field's lowest bit, and PERIPHERAL_REGISTER_FIELD_Name one of its values. */
#define FICR_BASE 0x10000000u
#define FICR_DEVICEID 0x060u

#define UICR_BASE 0x10001000u
#define UICR_APPROTECT 0x208u

#define CLOCK_BASE 0x40000000u
#define CLOCK_TASKS_HFCLKSTART 0x000u
#define CLOCK_EVENTS_HFCLKSTARTED 0x100u

#define POWER_BASE 0x40000000u
#define POWER_DCDCEN 0x578u

#define NVMC_BASE 0x4001E000u
#define NVMC_ICACHECNF 0x540u
#define NVMC_ICACHECNF_CACHEEN 0

#define P0_BASE 0x50000000u
#define P0_OUTSET 0x508u
#define P0_DIRSET 0x518u
#define P0_PIN_CNF 0x700u
#define P0_PIN_CNF_PULL 2
#define P0_PIN_CNF_PULL_Pullup 3u

#define UART0_BASE 0x40002000u
#define UART0_TASKS_STARTRX 0x000u
#define UART0_TASKS_STARTTX 0x008u
#define UART0_EVENTS_RXDRDY 0x108u
#define UART0_EVENTS_TXDRDY 0x11Cu
#define UART0_INTENSET 0x304u
#define UART0_INTENSET_RXDRDY 2
#define UART0_ENABLE 0x500u
#define UART0_ENABLE_ENABLE_Enabled 4u
#define UART0_PSEL_RTS 0x508u
#define UART0_PSEL_TXD 0x50Cu
#define UART0_PSEL_CTS 0x510u
#define UART0_PSEL_RXD 0x514u
#define UART0_RXD 0x518u
#define UART0_TXD 0x51Cu
#define UART0_BAUDRATE 0x524u
#define UART0_BAUDRATE_BAUDRATE_Baud921600 0x0EBED000u
#define UART0_CONFIG 0x56Cu
#define UART0_CONFIG_HWFC 0

/* Only later revisions of the chip have this one, and the SVD file that pyOCD ships is older. */
#define APPROTECT_DISABLE REG(0x40000558u)

#endif
