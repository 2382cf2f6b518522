/* Follow the board's sensor, and report its samples or the model's predictions as events. */
#ifndef LIVE_H
#define LIVE_H

#include <stdint.h>

void live_start(uint32_t mode);

/* Handle the next sample if it is ready. Call it as often as possible. */
void live_poll(uint32_t mode);

#endif
