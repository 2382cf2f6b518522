/* Clock and serial port of the STM32L475 and L476 (reference manual RM0351). */
#include "clock.h"
#include "har_config.h"
#include "pins.h"

#if HAR_CLOCK_HZ != 80000000u
#error "The stm32l4 family runs at 80 MHz. Set clock_hz = 80_000_000 in board.toml, or bring your own chip.c."
#endif

#define BAUD 921600u
#define UNIQUE_ID 0x1FFF7590u
#define SERIAL(offset) REG(SERIAL_BASE + (offset))

enum { SOURCE_HSI16 = 2, FUNCTION_USART = 7 };

static void set_field(uint32_t address, uint32_t width, uint32_t index, uint32_t value)
{
    const uint32_t shift = width * index;
    REG(address) = (REG(address) & ~(((1u << width) - 1) << shift)) | value << shift;
}

void pin_configure(uint32_t port, uint32_t pin, uint32_t mode, uint32_t function)
{
    clock_enable(RCC_AHB2ENR,
                 RCC_AHB2ENR_GPIOAEN + (port - GPIOA_BASE) / (GPIOB_BASE - GPIOA_BASE));
    set_field(port + (pin < 8 ? GPIO_AFRL : GPIO_AFRH), 4, pin % 8, function);
    set_field(port + GPIO_PUPDR, 2, pin, mode != PIN_INPUT);
    set_field(port + GPIO_MODER, 2, pin, mode);
}

/* 80 MHz is HSI16 x 10 / 2. The chip starts in voltage range 1, where that takes 4 wait states. */
static void start_clock(void)
{
    REG(FLASH_BASE + FLASH_ACR) = 4u << FLASH_ACR_LATENCY | 1u << FLASH_ACR_PRFTEN |
                                  1u << FLASH_ACR_ICEN | 1u << FLASH_ACR_DCEN;
    (void)REG(FLASH_BASE + FLASH_ACR);

    RCC(RCC_CR) |= 1u << RCC_CR_HSION;
    while (!(RCC(RCC_CR) & 1u << RCC_CR_HSIRDY)) {
    }
    RCC(RCC_PLLCFGR) = SOURCE_HSI16 << RCC_PLLCFGR_PLLSRC | 0u << RCC_PLLCFGR_PLLM |
                       10u << RCC_PLLCFGR_PLLN | 0u << RCC_PLLCFGR_PLLR | 1u << RCC_PLLCFGR_PLLREN;
    RCC(RCC_CR) |= 1u << RCC_CR_PLLON;
    while (!(RCC(RCC_CR) & 1u << RCC_CR_PLLRDY)) {
    }
    clock_switch(SWITCH_PLL, DIVIDE_BY_1);
}

void board_init(void)
{
    start_clock();
    pin_configure(SERIAL_PORT, SERIAL_TX_PIN, PIN_ALTERNATE, FUNCTION_USART);
    pin_configure(SERIAL_PORT, SERIAL_RX_PIN, PIN_ALTERNATE, FUNCTION_USART);
    clock_enable(SERIAL_CLOCK_REGISTER, SERIAL_CLOCK_BIT);
    SERIAL(USART_BRR) = (HAR_CLOCK_HZ + BAUD / 2) / BAUD;
    /* A lost byte spoils one frame's checksum. It must not also stop the receiver. */
    SERIAL(USART_CR3) = 1u << USART_CR3_OVRDIS;
    SERIAL(USART_CR1) = 1u << USART_CR1_UE | 1u << USART_CR1_RE | 1u << USART_CR1_TE;
}

int board_receive(void)
{
    return SERIAL(USART_ISR) & 1u << USART_ISR_RXNE ? (uint8_t)SERIAL(USART_RDR) : -1;
}

void board_send(uint8_t byte)
{
    while (!(SERIAL(USART_ISR) & 1u << USART_ISR_TXE)) {
    }
    SERIAL(USART_TDR) = byte;
}

void board_unique_id(uint32_t id[3])
{
    for (uint32_t i = 0; i < 3; i++) {
        id[i] = REG(UNIQUE_ID + 4 * i);
    }
}
