/* The STM32L4x5 and L4x6 registers that the firmware uses, under the names of ST's SVD file. */
#ifndef STM32L4_H
#define STM32L4_H

#include "board.h"

/* PERIPHERAL_BASE is an address, PERIPHERAL_REGISTER an offset from it, and
 * PERIPHERAL_REGISTER_FIELD the position of a field's lowest bit. */
#define RCC_BASE 0x40021000u
#define RCC_CR 0x00u
#define RCC_CR_HSION 8
#define RCC_CR_HSIRDY 10
#define RCC_CR_PLLON 24
#define RCC_CR_PLLRDY 25
#define RCC_CFGR 0x08u
#define RCC_CFGR_SW 0
#define RCC_CFGR_SWS 2
#define RCC_CFGR_HPRE 4
#define RCC_CFGR_STOPWUCK 15
#define RCC_PLLCFGR 0x0Cu
#define RCC_PLLCFGR_PLLSRC 0
#define RCC_PLLCFGR_PLLM 4
#define RCC_PLLCFGR_PLLN 8
#define RCC_PLLCFGR_PLLREN 24
#define RCC_PLLCFGR_PLLR 25
#define RCC_AHB1ENR 0x48u
#define RCC_AHB1ENR_DMA1EN 0
#define RCC_AHB2ENR 0x4Cu
#define RCC_AHB2ENR_GPIOAEN 0
#define RCC_APB1ENR1 0x58u
#define RCC_APB1ENR1_USART2EN 17
#define RCC_APB1ENR1_I2C1EN 21
#define RCC_APB1ENR1_I2C2EN 22
#define RCC_APB1ENR1_PWREN 28
#define RCC_APB2ENR 0x60u
#define RCC_APB2ENR_SYSCFGEN 0
#define RCC_APB2ENR_USART1EN 14
#define RCC_CCIPR 0x88u
#define RCC_CCIPR_USART1SEL 0
#define RCC_CCIPR_USART2SEL 2
#define RCC_CCIPR_I2C1SEL 12
#define RCC_CCIPR_I2C2SEL 14
#define RCC_BDCR 0x90u
#define RCC_BDCR_RTCSEL 8
#define RCC_BDCR_RTCEN 15
#define RCC_BDCR_BDRST 16
#define RCC_CSR 0x94u
#define RCC_CSR_LSION 0
#define RCC_CSR_LSIRDY 1

#define PWR_BASE 0x40007000u
#define PWR_CR1 0x00u
#define PWR_CR1_LPMS 0
#define PWR_CR1_DBP 8

#define RTC_BASE 0x40002800u
#define RTC_CR 0x08u
#define RTC_CR_WUTE 10
#define RTC_CR_WUTIE 14
#define RTC_ISR 0x0Cu
#define RTC_ISR_WUTWF 2
#define RTC_ISR_WUTF 10
#define RTC_WUTR 0x14u
#define RTC_WPR 0x24u

#define DMA1_BASE 0x40020000u
#define DMA1_CCR5 0x58u
#define DMA1_CCR5_EN 0
#define DMA1_CCR5_MINC 7
#define DMA1_CNDTR5 0x5Cu
#define DMA1_CPAR5 0x60u
#define DMA1_CMAR5 0x64u
#define DMA1_CSELR 0xA8u
#define DMA1_CSELR_C5S 16

#define SYSCFG_BASE 0x40010000u
#define SYSCFG_EXTICR1 0x08u

#define EXTI_BASE 0x40010400u
#define EXTI_IMR1 0x00u
#define EXTI_RTSR1 0x08u
#define EXTI_FTSR1 0x0Cu
#define EXTI_PR1 0x14u

#define FLASH_BASE 0x40022000u
#define FLASH_ACR 0x00u
#define FLASH_ACR_LATENCY 0
#define FLASH_ACR_PRFTEN 8
#define FLASH_ACR_ICEN 9
#define FLASH_ACR_DCEN 10

#define GPIOA_BASE 0x48000000u
#define GPIOB_BASE 0x48000400u
#define GPIOD_BASE 0x48000C00u
#define GPIO_MODER 0x00u
#define GPIO_OTYPER 0x04u
#define GPIO_PUPDR 0x0Cu
#define GPIO_IDR 0x10u
#define GPIO_BSRR 0x18u
#define GPIO_AFRL 0x20u
#define GPIO_AFRH 0x24u

#define USART1_BASE 0x40013800u
#define USART2_BASE 0x40004400u
#define USART_CR1 0x00u
#define USART_CR1_UE 0
#define USART_CR1_RE 2
#define USART_CR1_TE 3
#define USART_CR3 0x08u
#define USART_CR3_OVRDIS 12
#define USART_BRR 0x0Cu
#define USART_ISR 0x1Cu
#define USART_ISR_RXNE 5
#define USART_ISR_TC 6
#define USART_ISR_TXE 7
#define USART_RDR 0x24u
#define USART_TDR 0x28u

#define I2C1_BASE 0x40005400u
#define I2C2_BASE 0x40005800u
#define I2C_CR1 0x00u
#define I2C_CR1_PE 0
#define I2C_CR1_RXDMAEN 15
#define I2C_CR2 0x04u
#define I2C_CR2_SADD 0
#define I2C_CR2_RD_WRN 10
#define I2C_CR2_START 13
#define I2C_CR2_NBYTES 16
#define I2C_CR2_AUTOEND 25
#define I2C_TIMINGR 0x10u
#define I2C_TIMINGR_SCLL 0
#define I2C_TIMINGR_SCLH 8
#define I2C_TIMINGR_SDADEL 16
#define I2C_TIMINGR_SCLDEL 20
#define I2C_TIMINGR_PRESC 28
#define I2C_ISR 0x18u
#define I2C_ISR_TXIS 1
#define I2C_ISR_RXNE 2
#define I2C_ISR_NACKF 4
#define I2C_ISR_STOPF 5
#define I2C_ISR_TC 6
#define I2C_ICR 0x1Cu
#define I2C_ICR_STOPCF 5
#define I2C_RXDR 0x24u
#define I2C_TXDR 0x28u

#define RCC(offset) REG(RCC_BASE + (offset))

enum { PIN_INPUT = 0, PIN_OUTPUT = 1, PIN_ALTERNATE = 2 };

/* Start a peripheral's clock. Reading back gives it the two cycles it needs before any access. */
static inline void clock_enable(uint32_t enable_register, uint32_t bit)
{
    RCC(enable_register) |= 1u << bit;
    (void)RCC(enable_register);
}

/* Set a pin's mode and alternate function. All but inputs are pulled up. */
void pin_configure(uint32_t port, uint32_t pin, uint32_t mode, uint32_t function);

#endif
