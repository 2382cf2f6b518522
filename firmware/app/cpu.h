/* What the application needs from a core, besides start-up: the cycle counter and the stack's
 * high-water mark. */
#ifndef CPU_H
#define CPU_H

#include <stdint.h>

/* From the linker script: the bytes that are programmed into flash. */
extern const uint8_t image_start[], image_end[];

/* Reset does this, and a debugger that lets go of the chip undoes it. */
void cpu_start_counter(void);

/* Core clock cycles since reset. It wraps; an emulator without the counter gives 0. */
uint32_t cpu_cycles(void);

/* The most bytes of stack used since reset, or UINT32_MAX if the stack has reached static data. */
uint32_t cpu_stack_peak(void);

#endif
