/* The host sends requests, and the firmware answers each with a reply. A live image also sends events.
 *
 * Every request may safely be repeated, so the host sends it again if no reply comes. A sleeping chip
 * loses the first bytes that reach it, so the host sends 64 C0 bytes before a request that may find it
 * asleep. Images of release 0.1 speak version 1, whose answers have no confidence or event. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include "frame.h"
#include "har_config.h"

#define PROTOCOL_VERSION 2

/* The kinds of frame. Each comment gives what the request carries, and after -> what the reply does. */
enum {
    REQUEST_HELLO = 1,    /* -> hello_t */
    REQUEST_MODE = 2,     /* argument: mode + 256 * task; starts afresh -> argument: the last mode */
    REQUEST_CLASSIFY = 3, /* a window -> result_t */
    REQUEST_PROFILE = 4,  /* a window -> the cycles of each step */
    REQUEST_PUSH = 5,     /* samples; argument: the first one's index -> progress_t */
    REQUEST_ENERGY = 6,   /* a window; argument: how many times to classify it -> energy_t */
    REQUEST_DESCRIBE = 7, /* live images: argument 0 -> shape_t; n -> label n - 1's name in UTF-8 */
    REQUEST_STACK = 8,    /* -> argument: cpu_stack_peak() */
    REQUEST_TEACH = 9,    /* live images: argument: a label + 65536 * the first window not to teach */
    REQUEST_LEARNED = 10, /* live images: bytes to write at the offset `argument`; or none -> learned_t */
    REQUEST_LIMIT = 0x40, /* kinds from here on are not for the firmware, which ignores them */

    REPLY = 0x80, /* added to the request's kind */

    EVENT_FAULT = 0xA0,      /* argument: the fault status register; a reset follows */
    EVENT_SAMPLE = 0xA1,     /* argument: the sample's index; the sensor's six counts */
    EVENT_PREDICTION = 0xA2, /* argument: sensor samples so far; prediction_t */
    EVENT_NO_SENSOR = 0xA3   /* once a second while the sensor does not answer */
};

enum { STATUS_OK, STATUS_UNSUPPORTED, STATUS_WRONG_MODE, STATUS_BAD_REQUEST, STATUS_NO_METER };

/* In MODE_WINDOWS the firmware classifies the host's windows, and in MODE_STREAM the host's samples.
 * A reset ends both, which is how the host notices it. In MODE_PREDICT it follows its own sensor and sends
 * EVENT_PREDICTION, and in MODE_CAPTURE it sends EVENT_SAMPLE. */
enum { MODE_IDLE, MODE_WINDOWS, MODE_STREAM, MODE_PREDICT, MODE_CAPTURE };

/* The two parts of REQUEST_MODE's argument. A task that the image lacks leaves no valid mode. */
static inline uint32_t task_of(uint32_t argument)
{
    return argument >> 8 > HAR_LAST_TASK ? 0 : argument >> 8;
}

static inline uint32_t mode_of(uint32_t argument)
{
    return argument - (task_of(argument) << 8);
}

typedef struct {
    uint32_t version;
    uint32_t image_crc; /* of the flash as the chip reads it */
    uint32_t unique_id[3];
    uint32_t has_counter;
    uint32_t first_mode; /* the mode after a reset */
    uint32_t classes;    /* of the task with the most */
    uint32_t batch; /* most samples in one REQUEST_PUSH */
    uint16_t sensor_hz, sensor_thousandths; /* 12.5 Hz is 12 and 500 */
    uint32_t sensor_micro_g; /* a count; the sensor's fields are 0 without a sensor */
    uint32_t sensor_micro_dps;
    char model_hash[64]; /* hexadecimal; zero bytes without a model */
} hello_t;

typedef struct {
    uint32_t window, stride; /* in the model's samples */
    uint32_t step, phases;   /* one of which lasts step / phases of the sensor's */
    uint32_t labels, spares; /* the last labels are the spare slots */
    uint32_t learned_bytes;  /* 0 if the model cannot learn */
    uint32_t events;         /* so many of the classes are events */
} shape_t;

/* A reply in the making. */
typedef struct {
    uint8_t status;
    const void *payload;
    uint32_t length;
} answer_t;

#endif
