/* Waking a Cortex-M core by an interrupt, with no handler. */
#ifndef NVIC_H
#define NVIC_H

#include "board.h"

/* The interrupt then ends a wait. All interrupts stay masked, so no handler runs. */
static inline void nvic_wake_on(uint32_t irq)
{
    __asm volatile("cpsid i" : : : "memory");
    REG(0xE000E100u + irq / 32 * 4) = 1u << irq % 32; /* ISER */
}

/* An interrupt whose source is still active stays pending. */
static inline void nvic_clear(uint32_t irq)
{
    REG(0xE000E280u + irq / 32 * 4) = 1u << irq % 32; /* ICPR */
}

/* It returns at once if an interrupt is pending. */
static inline void nvic_wait(void)
{
    __asm volatile("dsb\n\twfi\n\tisb" : : : "memory");
}

#endif
