/* Follow the board's sensor, and report its samples or the model's predictions as events. */
#ifndef LIVE_H
#define LIVE_H

#include <stdbool.h>

#include "protocol.h"

void live_start(uint32_t mode);

/* Handle the next sample if it is ready. False once the sensor has given nothing for a second. */
bool live_poll(uint32_t mode);

/* Answer REQUEST_DESCRIBE. */
void live_describe(uint32_t argument, answer_t *answer);

#endif
