/* I2C master at 400 kHz. The meter is on I2C1 (PB8, PB9: the Arduino header's D15 and D14), and the
 * sensor, where there is one, on I2C2 (PB10, PB11). */
#include "clock.h"
#include "har_config.h"
#include "pins.h"

enum { FUNCTION_I2C = 4, CLOCK_HSI16 = 2, REQUEST_I2C2_RX = 3, FEWEST_FOR_DMA = 12 };

#define DMA(offset) REG(DMA1_BASE + (offset))

/* RM0351's fast-mode example for a 16 MHz clock. */
#define TIMING                                                                                     \
    (1u << I2C_TIMINGR_PRESC | 3u << I2C_TIMINGR_SCLDEL | 2u << I2C_TIMINGR_SDADEL |               \
     3u << I2C_TIMINGR_SCLH | 9u << I2C_TIMINGR_SCLL)

/* A byte takes 1,800 cycles, and a poll at least 4. */
#define MOST_POLLS 20000u

static uint32_t base_of(board_bus_t bus)
{
    return bus == BOARD_BUS_METER ? I2C1_BASE : I2C2_BASE;
}

/* A reset in mid-read leaves the part holding the data line low. Nine clock pulses free it. */
static void free_bus(uint32_t clock_pin)
{
    REG(GPIOB_BASE + GPIO_BSRR) = 1u << clock_pin;
    pin_configure(GPIOB_BASE, clock_pin, PIN_OUTPUT, 0);
    for (uint32_t edge = 0; edge < 18; edge++) {
        REG(GPIOB_BASE + GPIO_BSRR) = 1u << (edge % 2 ? clock_pin : clock_pin + 16);
        for (volatile uint32_t pause = 0; pause < 64; pause++) {
        }
    }
}

void board_i2c_init(board_bus_t bus)
{
    const bool meter = bus == BOARD_BUS_METER;
    const uint32_t base = base_of(bus), clock_pin = meter ? 8 : 10;

    RCC(RCC_CCIPR) |= (uint32_t)CLOCK_HSI16 << (meter ? RCC_CCIPR_I2C1SEL : RCC_CCIPR_I2C2SEL);
    clock_enable(RCC_APB1ENR1, meter ? RCC_APB1ENR1_I2C1EN : RCC_APB1ENR1_I2C2EN);
    REG(base + I2C_CR1) = 0; /* also clears what a failed transfer left */

    pin_configure(GPIOB_BASE, clock_pin + 1, PIN_INPUT, 0);
    REG(GPIOB_BASE + GPIO_OTYPER) |= 3u << clock_pin; /* open drain */
    free_bus(clock_pin);
    pin_configure(GPIOB_BASE, clock_pin, PIN_ALTERNATE, FUNCTION_I2C);
    pin_configure(GPIOB_BASE, clock_pin + 1, PIN_ALTERNATE, FUNCTION_I2C);

    REG(base + I2C_TIMINGR) = TIMING;
    REG(base + I2C_CR1) = 1u << I2C_CR1_PE;
#ifdef SENSOR_READY_PORT
    pin_configure(SENSOR_READY_PORT, SENSOR_READY_PIN, PIN_INPUT, 0);
#endif
}

static bool wait_for(uint32_t base, uint32_t flag)
{
    for (uint32_t polls = 0; polls < MOST_POLLS; polls++) {
        const uint32_t status = REG(base + I2C_ISR);
        if (status & 1u << I2C_ISR_NACKF) {
            break;
        }
        if (status & 1u << flag) {
            return true;
        }
    }
    return false;
}

static bool finish(uint32_t base)
{
    const bool stopped = wait_for(base, I2C_ISR_STOPF);

    REG(base + I2C_ICR) = 1u << I2C_ICR_STOPCF;
    return stopped;
}

/* At BOARD_PACE_SENSOR, DMA takes a block from the sensor's bus while the core waits at 1 MHz. The I2C
 * master needs more than 0.3 MHz there, and the polls last over ten times as long as the longest block. */
static bool receive_slowly(uint32_t control, uint8_t *in, uint32_t wanted)
{
    clock_enable(RCC_AHB1ENR, RCC_AHB1ENR_DMA1EN);
    DMA(DMA1_CSELR) = REQUEST_I2C2_RX << DMA1_CSELR_C5S;
    DMA(DMA1_CPAR5) = I2C2_BASE + I2C_RXDR;
    DMA(DMA1_CMAR5) = (uint32_t)in;
    DMA(DMA1_CNDTR5) = wanted;
    DMA(DMA1_CCR5) = 1u << DMA1_CCR5_MINC | 1u << DMA1_CCR5_EN;
    REG(I2C2_BASE + I2C_CR1) = 1u << I2C_CR1_PE | 1u << I2C_CR1_RXDMAEN;

    clock_switch(SWITCH_HSI16, DIVIDE_BY_16);
    REG(I2C2_BASE + I2C_CR2) = control;
    const bool stopped = finish(I2C2_BASE);
    clock_switch(SWITCH_HSI16, DIVIDE_BY_4);

    const bool is_whole = stopped && DMA(DMA1_CNDTR5) == 0;
    REG(I2C2_BASE + I2C_CR1) = 1u << I2C_CR1_PE;
    DMA(DMA1_CCR5) = 0;
    __asm volatile("dsb" : : : "memory"); /* `in` has changed */
    return is_whole;
}

bool board_i2c(board_bus_t bus, uint8_t address, const uint8_t *out, uint32_t sent, uint8_t *in,
               uint32_t wanted)
{
    const uint32_t base = base_of(bus);
    const uint32_t start = (uint32_t)address << (I2C_CR2_SADD + 1) | 1u << I2C_CR2_START;

    REG(base + I2C_CR2) = start | sent << I2C_CR2_NBYTES | (wanted ? 0 : 1u << I2C_CR2_AUTOEND);
    for (; sent; sent--) {
        if (!wait_for(base, I2C_ISR_TXIS)) {
            return false;
        }
        REG(base + I2C_TXDR) = *out++;
    }
    if (wanted) {
        if (!wait_for(base, I2C_ISR_TC)) {
            return false;
        }
        const uint32_t control =
            start | wanted << I2C_CR2_NBYTES | 1u << I2C_CR2_RD_WRN | 1u << I2C_CR2_AUTOEND;
        if (HAR_SLEEPS && wanted >= FEWEST_FOR_DMA && base == I2C2_BASE && clock_source() == SWITCH_HSI16) {
            return receive_slowly(control, in, wanted);
        }
        REG(base + I2C_CR2) = control;
    }
    for (; wanted; wanted--) {
        if (!wait_for(base, I2C_ISR_RXNE)) {
            return false;
        }
        *in++ = (uint8_t)REG(base + I2C_RXDR);
    }
    return finish(base);
}

#ifdef SENSOR_READY_PORT
bool board_sensor_ready(void)
{
    return REG(SENSOR_READY_PORT + GPIO_IDR) >> SENSOR_READY_PIN & 1;
}
#endif
