/* The application, for a main loop that is not its own, such as an Arduino sketch's. */
#ifndef APP_H
#define APP_H

void app_start(void);

/* Answer a request, and take a sample, if either is waiting. Call it as often as you can. */
void app_poll(void);

#endif
