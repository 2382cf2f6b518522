// Start-up of the stand-in core. It runs no constructors, so the stand-ins' are all constexpr.
#include <Arduino.h>

extern "C" {
extern uint32_t data_load[], data_start[], data_end[], static_end[], stack_top[];

void Reset_Handler()
{
    volatile uint32_t *word = data_start;
    for (const uint32_t *initial = data_load; word < data_end;) {
        *word++ = *initial++;
    }
    while (word < static_end) {
        *word++ = 0;
    }
    setup();
    for (;;) {
        loop();
    }
}
}

// The virtual board reports a fault itself, so there are no handlers.
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])();
} vectors = {stack_top, {Reset_Handler, nullptr, nullptr}};
