/* Arm's MPS2 with the AN386 image, as QEMU emulates it: a fixed clock and a CMSDK UART. */
#include "board.h"
#include "har_config.h"

#define UART_DATA REG(0x40004000u)
#define UART_STATE REG(0x40004004u)
#define UART_CTRL REG(0x40004008u)
#define UART_BAUDDIV REG(0x40004010u)

enum { STATE_TX_FULL = 1, STATE_RX_FULL = 2, CTRL_TX = 1, CTRL_RX = 2 };

void board_init(void)
{
    UART_BAUDDIV = HAR_CLOCK_HZ / 921600u;
    UART_CTRL = CTRL_TX | CTRL_RX;
    (void)UART_DATA; /* tells QEMU to deliver what was sent before now */
}

int board_receive(void)
{
    return UART_STATE & STATE_RX_FULL ? (uint8_t)UART_DATA : -1;
}

void board_send(uint8_t byte)
{
    while (UART_STATE & STATE_TX_FULL) {
    }
    UART_DATA = byte;
}

void board_unique_id(uint32_t id[3])
{
    (void)id;
}
