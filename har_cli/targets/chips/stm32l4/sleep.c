/* Stop 2, and slow clocks for the time that the core spends waiting on a bus (RM0351). */
#include "pins.h"

#define SERIAL(offset) REG(SERIAL_BASE + (offset))
#define EXTI(offset) REG(EXTI_BASE + (offset))
#define SCB_SCR REG(0xE000ED10u)
#define NVIC_ISER(irq) REG(0xE000E100u + (irq) / 32 * 4)
#define NVIC_ICPR(irq) REG(0xE000E280u + (irq) / 32 * 4)

#define SCR_SLEEPDEEP 4u
#define SERIAL_LINE (1u << SERIAL_RX_PIN)
#define SENSOR_LINE (1u << SENSOR_READY_PIN)
#define IRQ_OF(pin) ((pin) < 5 ? 6 + (pin) : (pin) < 10 ? 23 : 40)

#if SERIAL_RX_PIN == SENSOR_READY_PIN
#error "Two pins of one number cannot both wake the chip. Export with --awake."
#endif

enum { SWITCH_HSI16 = 1, SWITCH_PLL = 3, DIVIDE_BY_1 = 0, DIVIDE_BY_4 = 9, DIVIDE_BY_16 = 11 };
enum { STOP_2 = 2, SERIAL_ON_SYSCLK = 1 };

static void switch_clock(uint32_t source, uint32_t divider)
{
    RCC(RCC_CFGR) = 1u << RCC_CFGR_STOPWUCK | divider << RCC_CFGR_HPRE | source << RCC_CFGR_SW;
    while ((RCC(RCC_CFGR) >> RCC_CFGR_SWS & 3) != source) {
    }
}

/* The core runs at 80, 5 or 4 MHz. The serial port takes the PLL's clock undivided, and I2C takes
 * HSI16, so neither changes its speed. */
void board_set_pace(board_pace_t pace)
{
    if (pace == BOARD_PACE_SENSOR) {
        while (SERIAL(USART_CR1) & 1u << USART_CR1_UE && !(SERIAL(USART_ISR) & 1u << USART_ISR_TC)) {
        }
        SERIAL(USART_CR1) &= ~(1u << USART_CR1_UE);
        switch_clock(SWITCH_HSI16, DIVIDE_BY_4);
        RCC(RCC_CR) &= ~(1u << RCC_CR_PLLON);
    } else {
        RCC(RCC_CR) |= 1u << RCC_CR_PLLON;
        while (!(RCC(RCC_CR) & 1u << RCC_CR_PLLRDY)) {
        }
        switch_clock(SWITCH_PLL, pace == BOARD_PACE_SERIAL ? DIVIDE_BY_16 : DIVIDE_BY_1);
        SERIAL(USART_CR1) |= 1u << USART_CR1_UE;
    }
}

static void wake_on(uint32_t port, uint32_t pin, uint32_t edge_register)
{
    const uint32_t selector = SYSCFG_BASE + SYSCFG_EXTICR1 + pin / 4 * 4, shift = pin % 4 * 4;
    const uint32_t port_number = (port - GPIOA_BASE) / (GPIOB_BASE - GPIOA_BASE);

    REG(selector) = (REG(selector) & ~(7u << shift)) | port_number << shift;
    EXTI(edge_register) |= 1u << pin;
    EXTI(EXTI_IMR1) |= 1u << pin;
    NVIC_ISER(IRQ_OF(pin)) = 1u << IRQ_OF(pin) % 32;
}

void board_prepare_sleep(void)
{
    __asm volatile("cpsid i" : : : "memory"); /* an interrupt then ends WFI, and runs no handler */
    board_set_pace(BOARD_PACE_SENSOR);
    RCC(RCC_CCIPR) |= (uint32_t)SERIAL_ON_SYSCLK
                      << (SERIAL_BASE == USART1_BASE ? RCC_CCIPR_USART1SEL : RCC_CCIPR_USART2SEL);
    REG(I2C1_BASE + I2C_CR1) = 0; /* each use of the meter starts its bus again */

    clock_enable(RCC_APB1ENR1, RCC_APB1ENR1_PWREN);
    clock_enable(RCC_APB2ENR, RCC_APB2ENR_SYSCFGEN);
    REG(PWR_BASE + PWR_CR1) = (REG(PWR_BASE + PWR_CR1) & ~(7u << PWR_CR1_LPMS)) | STOP_2 << PWR_CR1_LPMS;
    SCB_SCR = SCR_SLEEPDEEP;
    wake_on(SENSOR_READY_PORT, SENSOR_READY_PIN, EXTI_RTSR1);
    wake_on(SERIAL_PORT, SERIAL_RX_PIN, EXTI_FTSR1); /* a start bit: the USART is off in Stop 2 */
    EXTI(EXTI_PR1) = SERIAL_LINE;
}

bool board_sleep(void)
{
    board_set_pace(BOARD_PACE_SENSOR);
    EXTI(EXTI_PR1) = SENSOR_LINE;
    NVIC_ICPR(IRQ_OF(SENSOR_READY_PIN)) = 1u << IRQ_OF(SENSOR_READY_PIN) % 32;
    NVIC_ICPR(IRQ_OF(SERIAL_RX_PIN)) = 1u << IRQ_OF(SERIAL_RX_PIN) % 32;
    /* An edge that comes after this look stays pending, and WFI then returns at once. */
    if (!board_sensor_ready() && !(EXTI(EXTI_PR1) & SERIAL_LINE)) {
        REG(I2C2_BASE + I2C_CR1) = 0; /* it must be off in Stop 2 */
        __asm volatile("dsb\n\twfi\n\tisb" : : : "memory");
        REG(I2C2_BASE + I2C_CR1) = 1u << I2C_CR1_PE;
    }
    return !(EXTI(EXTI_PR1) & SERIAL_LINE);
}
