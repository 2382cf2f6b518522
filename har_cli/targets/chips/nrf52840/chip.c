/* Clock and serial port of the nRF52840. */
#include "har_config.h"
#include "nvic.h"
#include "pins.h"

#if HAR_CLOCK_HZ != 64000000u
#error "The nrf52840 family runs at 64 MHz. Set clock_hz = 64_000_000 in board.toml."
#endif

#define UART(offset) REG(UART0_BASE + (offset))

enum { UART_IRQ = 2 };

/* The pins keep these levels whenever the UART does not drive them. */
static void connect_output(uint32_t selector, uint32_t pin)
{
    REG(P0_BASE + P0_OUTSET) = 1u << pin;
    REG(P0_BASE + P0_DIRSET) = 1u << pin;
    UART(selector) = pin;
}

static void connect_input(uint32_t selector, uint32_t pin)
{
    REG(P0_BASE + P0_PIN_CNF + 4 * pin) = P0_PIN_CNF_PULL_Pullup << P0_PIN_CNF_PULL;
    UART(selector) = pin;
}

void board_init(void)
{
    /* Later revisions lock their debug port at each reset, unless firmware passes this setting on. */
    APPROTECT_DISABLE = REG(UICR_BASE + UICR_APPROTECT);
#ifdef HAS_DCDC_INDUCTORS
    REG(POWER_BASE + POWER_DCDCEN) = 1;
#endif
    REG(NVMC_BASE + NVMC_ICACHECNF) = 1u << NVMC_ICACHECNF_CACHEEN;

    /* The internal oscillator is not exact enough for a serial port, so start the crystal. */
    REG(CLOCK_BASE + CLOCK_TASKS_HFCLKSTART) = 1;
    while (!REG(CLOCK_BASE + CLOCK_EVENTS_HFCLKSTARTED)) {
    }

    connect_output(UART0_PSEL_TXD, SERIAL_TX_PIN);
    connect_input(UART0_PSEL_RXD, SERIAL_RX_PIN);
#ifdef SERIAL_RTS_PIN
    connect_output(UART0_PSEL_RTS, SERIAL_RTS_PIN);
    connect_input(UART0_PSEL_CTS, SERIAL_CTS_PIN);
    UART(UART0_CONFIG) = 1u << UART0_CONFIG_HWFC;
#endif
    UART(UART0_BAUDRATE) = UART0_BAUDRATE_BAUDRATE_Baud921600; /* really 941,176 baud, which is 2.1% fast */
    UART(UART0_ENABLE) = UART0_ENABLE_ENABLE_Enabled;
    UART(UART0_TASKS_STARTRX) = 1;
    UART(UART0_TASKS_STARTTX) = 1;
}

int board_receive(void)
{
    if (!UART(UART0_EVENTS_RXDRDY)) {
        return -1;
    }
    UART(UART0_EVENTS_RXDRDY) = 0; /* first, since reading RXD lets the next byte raise it again */
    return (uint8_t)UART(UART0_RXD);
}

void board_send(uint8_t byte)
{
    UART(UART0_TXD) = byte;
    while (!UART(UART0_EVENTS_TXDRDY)) {
    }
    UART(UART0_EVENTS_TXDRDY) = 0;
}

/* The UART keeps receiving, and a byte wakes the core. Nothing would wake it for a sensor's sample. */
void board_idle(void)
{
    if (!HAR_HAS_SENSOR) {
        nvic_wake_on(UART_IRQ);
        UART(UART0_INTENSET) = 1u << UART0_INTENSET_RXDRDY;
        nvic_clear(UART_IRQ);
        nvic_wait();
    }
}

void board_unique_id(uint32_t id[3])
{
    id[0] = REG(FICR_BASE + FICR_DEVICEID);
    id[1] = REG(FICR_BASE + FICR_DEVICEID + 4);
}
