/* Switching the core's clock. */
#ifndef CLOCK_H
#define CLOCK_H

#include "stm32l4.h"

enum { SWITCH_HSI16 = 1, SWITCH_PLL = 3, DIVIDE_BY_1 = 0, DIVIDE_BY_4 = 9, DIVIDE_BY_16 = 11 };

static inline uint32_t clock_source(void)
{
    return RCC(RCC_CFGR) >> RCC_CFGR_SWS & 3;
}

/* Run the core from this source, divided. After a stop it runs from HSI16. */
static inline void clock_switch(uint32_t source, uint32_t divider)
{
    RCC(RCC_CFGR) = 1u << RCC_CFGR_STOPWUCK | divider << RCC_CFGR_HPRE | source << RCC_CFGR_SW;
    while (clock_source() != source) {
    }
}

#endif
