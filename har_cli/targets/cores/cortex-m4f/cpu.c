#include "cpu.h"

#include "board.h"
#include "protocol.h"

#define SCB_VTOR REG(0xE000ED08u)
#define SCB_AIRCR REG(0xE000ED0Cu)
#define SCB_CFSR REG(0xE000ED28u)
#define SCB_CPACR REG(0xE000ED88u)
#define DEMCR REG(0xE000EDFCu)
#define DWT_CTRL REG(0xE0001000u)
#define DWT_CYCCNT REG(0xE0001004u)

#define AIRCR_RESET 0x05FA0004u
#define CPACR_FPU (0xFu << 20)
#define DEMCR_TRCENA (1u << 24)
#define DWT_CYCCNTENA 1u

#define UNUSED_STACK 0xA5A5A5A5u

extern uint32_t data_load[], data_start[], data_end[], static_end[], stack_top[];

int main(void);
void Reset_Handler(void);

static void fault(void)
{
    frame_header_t header = {0, EVENT_FAULT, STATUS_OK, 0, SCB_CFSR};
    frame_send(&header, 0, 0);
    SCB_AIRCR = AIRCR_RESET;
    for (;;) {
    }
}

/* No interrupt is taken, and every fault escalates to HardFault, so the table ends there. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {Reset_Handler, fault, fault}};

void Reset_Handler(void)
{
    volatile uint32_t *word = data_start;
    const uint32_t *initial = data_load;
    uint32_t *stack;

    SCB_VTOR = (uint32_t)&vectors;
    SCB_CPACR |= CPACR_FPU;
    cpu_start_counter();
    __asm volatile("dsb\n\tisb\n\tmov %0, sp" : "=r"(stack) : : "memory");

    while (word < data_end) {
        *word++ = *initial++;
    }
    while (word < static_end) {
        *word++ = 0;
    }
    while (word < stack) {
        *word++ = UNUSED_STACK;
    }
    main();
}

void cpu_start_counter(void)
{
    DEMCR |= DEMCR_TRCENA;
    DWT_CTRL |= DWT_CYCCNTENA;
}

uint32_t cpu_cycles(void)
{
    return DWT_CYCCNT;
}

uint32_t cpu_stack_peak(void)
{
    const volatile uint32_t *word = static_end;
    while (*word == UNUSED_STACK) {
        word++;
    }
    return word == static_end ? UINT32_MAX : (uint32_t)stack_top - (uint32_t)word;
}
