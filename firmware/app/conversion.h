/* From the sensor's samples to the model's, as har_config.h says. */
#ifndef CONVERSION_H
#define CONVERSION_H

#include <stdint.h>

void conversion_start(void);

/* Take one sample of the sensor. Nonzero if `converted` now holds one of the model's. */
int conversion_push(const int16_t *sample, int16_t *converted);

/* How many samples so far were at the sensor's limit, or gave one at the model's. */
uint32_t conversion_clipped(void);

#endif
