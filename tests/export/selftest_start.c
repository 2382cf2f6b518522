/* Runs m_selftest() on a bare core in QEMU, which exits with status 0 if it passed. */
#include <stdint.h>

#include "m_selftest.h"

extern uint32_t stack_top[];

#ifdef __riscv
void run(void)
{
    *(volatile uint32_t *)0x100000 = m_selftest() ? 0x13333 : 0x5555; /* the test device of the machine `virt` */
    for (;;) {
    }
}

__asm__(".section .vectors, \"ax\"\nla sp, stack_top\nj run\n.text");
#else
static void finish(int passed)
{
    /* Semihosting's SYS_EXIT, with "application exit" or with "run-time error". */
    const uint32_t reason = passed ? 0x20026 : 0x20023;
    __asm__ volatile("mov r1, %0\nmovs r0, #0x18\nbkpt 0xab" : : "r"(reason) : "r0", "r1");
}

static void fault(void)
{
    finish(0);
}

static void reset(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: switch the FPU on */
#endif
#ifdef TRAP_UNALIGNED
    *(volatile uint32_t *)0xE000ED14 |= 1u << 3; /* CCR.UNALIGN_TRP */
#endif
    __asm__ volatile("isb" : : : "memory");
    finish(m_selftest() == 0);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
#endif
