#include "live.h"

#include "board.h"
#include "cpu.h"
#include "har_config.h"
#include "motion_sensor.h"

#define PERIOD (HAR_CLOCK_HZ / HAR_SENSOR_HZ)

static bool answering;
static uint32_t samples;  /* the sensor has made, dropped ones included */
static uint32_t dropped;  /* overwritten in the sensor before they were read */
static uint32_t due;      /* the cycle at which the next sample is expected */
static uint32_t heard_at; /* the cycle of the last one */

static void send_event(uint8_t kind, const void *payload, uint32_t length)
{
    frame_header_t header = {0, kind, STATUS_OK, 0, samples};
    frame_send(&header, payload, length);
}

#if HAR_HAS_MODEL
#include "har_convert.h"
#include "replay.h"

typedef struct {
    uint32_t window; /* its number, from 0 */
    uint32_t clipped;
    uint32_t dropped;
    result_t result;
} prediction_t;

static const uint8_t sources[HAR_CONVERT_CHANNELS] = HAR_CONVERT_SOURCES;
static const int32_t gains[HAR_CONVERT_CHANNELS] = HAR_CONVERT_GAINS;

static struct {
    uint32_t seen, phase, clipped;
    int16_t history[HAR_CONVERT_CHANNELS * 3];
} conversion;

/* Not inlined, so that its frame is off the stack while the model runs. */
__attribute__((noinline)) static int convert(const int16_t *sample, int16_t *converted)
{
    return har_convert_push(sample, converted, conversion.history, &conversion.seen,
                            &conversion.phase, &conversion.clipped, sources, gains,
                            HAR_CONVERT_CHANNELS, HAR_CONVERT_STEP, HAR_CONVERT_PHASES);
}

static void predict(const int16_t *sample)
{
    int16_t converted[HAR_CONVERT_CHANNELS];

    if (convert(sample, converted) && replay_push(converted)) {
        const prediction_t prediction = {replay_progress.windows - 1, conversion.clipped, dropped,
                                         replay_progress.last};
        send_event(EVENT_PREDICTION, &prediction, sizeof prediction);
    }
}

void live_describe(uint32_t argument, answer_t *answer)
{
    static const shape_t shape = {HAR_WINDOW, HAR_STRIDE, HAR_CONVERT_STEP, HAR_CONVERT_PHASES};

    if (argument == 0) {
        answer->payload = &shape;
        answer->length = sizeof shape;
    } else if (argument <= HAR_CLASSES) {
        const volatile char *name = har_class_names[argument - 1]; /* or the loop becomes strlen */
        answer->payload = har_class_names[argument - 1];
        while (name[answer->length]) {
            answer->length++;
        }
    } else {
        answer->status = STATUS_BAD_REQUEST;
    }
}
#endif

static bool is_live(uint32_t mode)
{
    return mode == MODE_PREDICT || mode == MODE_CAPTURE;
}

void live_start(uint32_t mode)
{
    samples = dropped = 0;
#if HAR_HAS_MODEL
    conversion.seen = conversion.phase = conversion.clipped = 0;
#endif
    answering = is_live(mode) && motion_sensor_start();
    heard_at = cpu_cycles();
}

/* The sensor holds one sample, so each whole period by which this one is late is a sample lost. */
static uint32_t count_missed(uint32_t now)
{
    if (samples == 0 || (int32_t)(now - due) < 0) {
        due = now;
    }
    const uint32_t missed = (now - due) / PERIOD;
    due += (missed + 1) * PERIOD;
    return missed;
}

bool live_poll(uint32_t mode)
{
    const uint32_t now = cpu_cycles();
    int16_t sample[MOTION_SENSOR_CHANNELS];

    if (!is_live(mode)) {
        return true;
    }
    if (!answering || !board_sensor_ready()) {
        if ((int32_t)(now - due) > 0) {
            due = now; /* the sensor's clock is the slower one */
        }
        if (now - heard_at < HAR_CLOCK_HZ) {
            return true;
        }
        send_event(EVENT_NO_SENSOR, 0, 0);
        return false;
    }
    answering = motion_sensor_read(sample);
    if (!answering) {
        return true;
    }
    const uint32_t missed = count_missed(now);
    heard_at = now;
    dropped += missed;
    if (mode == MODE_CAPTURE) {
        samples += missed;
        send_event(EVENT_SAMPLE, sample, sizeof sample);
        samples++;
    }
#if HAR_HAS_MODEL
    /* This sample stands in for the lost ones, so that a window keeps its length in time. */
    for (uint32_t copies = 0; mode == MODE_PREDICT && copies <= missed; copies++) {
        samples++;
        predict(sample);
    }
#endif
    return true;
}
