// Speaks har's protocol over Serial, for `har record`, `har bench` and `har monitor`.
// The application and the model are in src/, and are the same C as on every other board.
#include <Arduino.h>
#ifdef USE_TINYUSB
#include <Adafruit_TinyUSB.h> // Adafruit's and Seeed's cores have Serial in this library
#endif

extern "C" {
#include "src/app.h"
}

void setup()
{
    app_start();
}

void loop()
{
    app_poll();
}
