/* Follow the board's sensor, and report its samples or the model's predictions as events. */
#ifndef LIVE_H
#define LIVE_H

#include <stdbool.h>

#include "protocol.h"

void live_start(uint32_t mode);

/* Handle the next sample if it is ready. False once the sensor has given nothing for a second. */
bool live_poll(uint32_t mode);

/* Answer REQUEST_DESCRIBE, REQUEST_TEACH or REQUEST_LEARNED. */
void live_serve(uint32_t mode, const frame_reader_t *reader, uint32_t length, answer_t *answer);

#endif
