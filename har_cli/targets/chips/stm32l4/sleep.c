/* Stop 2, its wake-up timer, and slow clocks for the time that the core spends waiting on a bus (RM0351). */
#include "clock.h"
#include "nvic.h"
#include "pins.h"

#define SERIAL(offset) REG(SERIAL_BASE + (offset))
#define EXTI(offset) REG(EXTI_BASE + (offset))
#define RTC(offset) REG(RTC_BASE + (offset))
#define SCB_SCR REG(0xE000ED10u)

#define SCR_SLEEPDEEP 4u
#define SERIAL_LINE (1u << SERIAL_RX_PIN)
#define SENSOR_LINE (1u << SENSOR_READY_PIN)
#define TIMER_LINE (1u << 20)
#define IRQ_OF(pin) ((pin) < 5 ? 6 + (pin) : (pin) < 10 ? 23 : 40)

#if SERIAL_RX_PIN == SENSOR_READY_PIN
#error "Two pins of one number cannot both wake the chip. Export with --awake."
#endif

enum { STOP_2 = 2, SERIAL_ON_SYSCLK = 1, RTC_ON_LSI = 2, TIMER_TICKS_A_MS = 2, TIMER_IRQ = 3 };

/* The core runs at 80, 5 or 4 MHz. The serial port takes the PLL's clock undivided, and I2C takes
 * HSI16, so neither changes its speed. */
void board_set_pace(board_pace_t pace)
{
    if (pace == BOARD_PACE_SENSOR) {
        while (SERIAL(USART_CR1) & 1u << USART_CR1_UE && !(SERIAL(USART_ISR) & 1u << USART_ISR_TC)) {
        }
        SERIAL(USART_CR1) &= ~(1u << USART_CR1_UE);
        clock_switch(SWITCH_HSI16, DIVIDE_BY_4);
        RCC(RCC_CR) &= ~(1u << RCC_CR_PLLON);
    } else {
        RCC(RCC_CR) |= 1u << RCC_CR_PLLON;
        while (!(RCC(RCC_CR) & 1u << RCC_CR_PLLRDY)) {
        }
        clock_switch(SWITCH_PLL, pace == BOARD_PACE_SERIAL ? DIVIDE_BY_16 : DIVIDE_BY_1);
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
    nvic_wake_on(IRQ_OF(pin));
}

/* The RTC's wake-up timer, on LSI / 16. It repeats. Only a reset of the backup domain, which outlives
 * the chip's own resets, frees the RTC from a clock that other firmware chose. */
static void start_timer(uint32_t period_ms)
{
    REG(PWR_BASE + PWR_CR1) |= 1u << PWR_CR1_DBP;
    (void)REG(PWR_BASE + PWR_CR1); /* waits for that to take effect */
    RCC(RCC_CSR) |= 1u << RCC_CSR_LSION;
    while (!(RCC(RCC_CSR) & 1u << RCC_CSR_LSIRDY)) {
    }
    RCC(RCC_BDCR) = 1u << RCC_BDCR_BDRST;
    RCC(RCC_BDCR) = 0;
    RCC(RCC_BDCR) = RTC_ON_LSI << RCC_BDCR_RTCSEL | 1u << RCC_BDCR_RTCEN;
    RTC(RTC_WPR) = 0xCA;
    RTC(RTC_WPR) = 0x53;
    while (!(RTC(RTC_ISR) & 1u << RTC_ISR_WUTWF)) {
    }
    RTC(RTC_WUTR) = TIMER_TICKS_A_MS * period_ms - 1;
    RTC(RTC_CR) = 1u << RTC_CR_WUTE | 1u << RTC_CR_WUTIE;
    EXTI(EXTI_RTSR1) |= TIMER_LINE;
    EXTI(EXTI_IMR1) |= TIMER_LINE;
    nvic_wake_on(TIMER_IRQ);
}

void board_prepare_sleep(uint32_t longest_ms)
{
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
    start_timer(longest_ms);
}

/* The timer runs on from sleep to sleep, so only its second tick shows that a whole period has passed. */
board_wake_t board_sleep(void)
{
    board_set_pace(BOARD_PACE_SENSOR);
    for (uint32_t ticks = 0;; ticks += RTC(RTC_ISR) >> RTC_ISR_WUTF & 1) {
        EXTI(EXTI_PR1) = SENSOR_LINE | TIMER_LINE;
        nvic_clear(IRQ_OF(SENSOR_READY_PIN));
        nvic_clear(IRQ_OF(SERIAL_RX_PIN));
        nvic_clear(TIMER_IRQ);
        RTC(RTC_ISR) = 0; /* last, since the timer's flag makes no new edge while it is set */
        /* An edge that comes after these looks stays pending, and the wait then ends at once. */
        if (EXTI(EXTI_PR1) & SERIAL_LINE) {
            return BOARD_WAKE_SERIAL;
        }
        if (board_sensor_ready()) {
            return BOARD_WAKE_SENSOR;
        }
        if (ticks == 2) {
            return BOARD_WAKE_TIMER;
        }
        REG(I2C2_BASE + I2C_CR1) = 0; /* it must be off in Stop 2 */
        nvic_wait();
        REG(I2C2_BASE + I2C_CR1) = 1u << I2C_CR1_PE;
    }
}
