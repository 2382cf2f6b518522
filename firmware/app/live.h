/* Follow the board's sensor, and report its samples or the model's predictions as events. */
#ifndef LIVE_H
#define LIVE_H

#include <stdbool.h>

#include "protocol.h"

void live_start(uint32_t mode);

/* Handle the next sample or block if it is ready. False once the sensor is a second overdue. */
bool live_poll(uint32_t mode);

/* In an image that sleeps: predict from the sensor's blocks and sleep between them, until the serial
 * line stirs, or the sensor fails or falls silent. */
void live_sleep(void);

/* Answer REQUEST_DESCRIBE, REQUEST_TEACH or REQUEST_LEARNED. */
void live_serve(uint32_t mode, const frame_reader_t *reader, uint32_t length, answer_t *answer);

#endif
