// board.h and cpu.h on an Arduino core, which owns start-up, the clocks and USB.
#include <Arduino.h>
#ifdef NRF52840_XXAA
#include <nrf.h>
#endif

extern "C" {
#include "board.h"
#include "cpu.h"
}
#include "har_config.h"

#define DEBUG_CONTROL REG(0xE000EDFCu)
#define COUNTER_CONTROL REG(0xE0001000u)
#define COUNTER REG(0xE0001004u)

static const uint32_t UNUSED_STACK = 0xA5A5A5A5u;
static volatile uint32_t *stack_top, *stack_limit;

// A quarter of the sensor's period. Some cores do not sleep for a delay of under 2 ms.
#if HAR_HAS_SENSOR
static const uint32_t IDLE_MS = 250000u / HAR_SENSOR_MILLIHZ;
#else
static const uint32_t IDLE_MS = 10;
#endif
static uint32_t uncounted_cycles; // The counter stops while the core sleeps.

// A write is a USB packet on some cores, so bytes are gathered. The host would hold back a full
// packet of 64 until another came.
static uint8_t unsent[63];
static uint32_t unsent_count;

static void send_gathered()
{
    if (unsent_count) {
        Serial.write(unsent, unsent_count);
        Serial.flush();
        unsent_count = 0;
    }
}

void board_init(void)
{
    Serial.begin(921600);
    cpu_start_counter();

    // setup() and loop() run on one stack. Mark the part of it that the application may use.
    __asm volatile("mov %0, sp" : "=r"(stack_top));
    stack_limit = stack_top - HAR_SKETCH_STACK_BYTES / sizeof *stack_top;
    for (volatile uint32_t *word = stack_limit; word < stack_top; word++) {
        *word = UNUSED_STACK;
    }
}

int board_receive(void)
{
    send_gathered();
    return Serial.read();
}

void board_send(uint8_t byte)
{
    unsent[unsent_count++] = byte;
    if (unsent_count == sizeof unsent) {
        send_gathered();
    }
}

// The Arduino core puts the processor to sleep in delay(), and USB keeps the bytes that come.
void board_idle(void)
{
    if (IDLE_MS >= 2) {
        send_gathered();
        const uint32_t began_ms = millis(), began = COUNTER;
        delay(IDLE_MS);
        uncounted_cycles += (millis() - began_ms) * (HAR_CLOCK_HZ / 1000) - (COUNTER - began);
    }
}

void board_unique_id(uint32_t id[3])
{
#ifdef NRF52840_XXAA
    id[0] = NRF_FICR->DEVICEID[0];
    id[1] = NRF_FICR->DEVICEID[1];
#else
    (void)id;
#endif
}

void cpu_start_counter(void)
{
    DEBUG_CONTROL |= 1u << 24; // TRCENA
    COUNTER_CONTROL |= 1u;     // CYCCNTENA
}

uint32_t cpu_cycles(void)
{
    return COUNTER + uncounted_cycles;
}

uint32_t cpu_stack_peak(void)
{
    const volatile uint32_t *word = stack_limit;
    while (word < stack_top && *word == UNUSED_STACK) {
        word++;
    }
    return word == stack_limit ? UINT32_MAX : (uint32_t)stack_top - (uint32_t)word;
}
