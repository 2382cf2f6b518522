#include "live.h"

#include <string.h>

#include "board.h"
#include "cpu.h"
#include "har_config.h"
#include "motion_sensor.h"

#define PERIOD ((uint32_t)(HAR_CLOCK_HZ * 1000ull / HAR_SENSOR_MILLIHZ))

static bool answering;
static uint32_t samples;  /* the sensor has made, dropped ones included */
static uint32_t dropped;  /* overwritten in the sensor before they were read */
static uint32_t due;      /* the cycle at which the next sample is expected */
static uint32_t heard_at; /* the cycle of the last one */

#if HAR_SLEEPS
#define PATIENCE (HAR_CLOCK_HZ + HAR_BLOCK_SAMPLES * PERIOD)
/* A block's time and half as much again, since neither the sensor's clock nor the timer's is exact. */
#define LONGEST_SLEEP_MS (500u + HAR_BLOCK_SAMPLES * 1500000u / HAR_SENSOR_MILLIHZ)

static bool unattended; /* inside live_sleep. At other times the serial port must be able to receive */

static void set_pace(board_pace_t pace)
{
    if (unattended) {
        board_set_pace(pace);
    }
}
#else
#define PATIENCE HAR_CLOCK_HZ
#define set_pace(pace) ((void)0)
#endif

static void send_event(uint8_t kind, const void *payload, uint32_t length)
{
    frame_header_t header = {0, kind, STATUS_OK, 0, samples};

    frame_seal(&header, payload, length); /* a cycle costs least at the full pace */
    set_pace(BOARD_PACE_SERIAL);
    frame_send_sealed(&header, payload, length);
    set_pace(BOARD_PACE_FULL);
}

#if HAR_HAS_MODEL
#include "conversion.h"
#include "replay.h"

#define NO_LESSON (-1)
#ifndef HAR_LABELS
#define HAR_LABELS HAR_CLASSES
#endif

typedef struct {
    uint32_t window; /* its number, from 0 */
    uint32_t clipped;
    uint32_t dropped;
    int32_t lesson; /* what teaching this window returned, or NO_LESSON */
    result_t result;
} prediction_t;

#ifdef HAR_LEARNS
#define NAME_BYTES 32

typedef struct {
    har_wearer_t wearer;
#if HAR_SPARES
    char names[HAR_SPARES][NAME_BYTES]; /* that the host gave the spare slots */
#endif
} learned_t;

static learned_t learned;
static uint32_t lesson; /* the argument of REQUEST_TEACH */
static bool has_wearer; /* until the host teaches or restores one, adapting would change nothing */

/* What was learned lasts until a reset. If it is damaged, or not there yet, the model starts as exported. */
static void start_learning(void)
{
    lesson = 0;
    if (!har_wearer_is_valid(&learned.wearer)) {
        memset(&learned, 0, sizeof learned);
        har_wearer_reset(&learned.wearer);
    }
}

/* Gives the last answer again for the wearer. Then it teaches that window, if it is part of a lesson. */
static int32_t learn(uint32_t window)
{
    har_stream_t *stream = &replay_stream()->task0;
    result_t *result = &replay_progress.last;

    if (!has_wearer) {
        return NO_LESSON;
    }
    const uint32_t before = cpu_cycles();
    result->label = har_stream_adapt(stream, &learned.wearer, result->scores);
    result->cycles += cpu_cycles() - before;
    result->confidence = har_stream_confidence(stream);
    return window < lesson >> 16 ? har_stream_teach(stream, &learned.wearer, (int)(lesson & 0xFFFF)) : NO_LESSON;
}

static void serve_learning(uint32_t mode, const frame_reader_t *reader, uint32_t length, answer_t *answer)
{
    const uint32_t argument = reader->header.argument;

    if (reader->header.kind == REQUEST_TEACH) {
        lesson = argument;
        has_wearer = true;
    } else if (length == 0) {
        answer->payload = &learned;
        answer->length = sizeof learned;
    } else if (mode != MODE_IDLE) {
        answer->status = STATUS_WRONG_MODE;
    } else if (argument > sizeof learned || length > sizeof learned - argument) {
        answer->status = STATUS_BAD_REQUEST;
    } else {
        memcpy((uint8_t *)&learned + argument, reader->payload, length);
        has_wearer = true;
    }
}
#else
#define learn(window) NO_LESSON
#define serve_learning(mode, reader, length, answer) ((void)(mode), (void)(length), (answer)->status = STATUS_UNSUPPORTED)
#endif

static void predict(const int16_t *sample)
{
    int16_t converted[HAR_CONVERT_CHANNELS];

    if (conversion_push(sample, converted) && replay_push(converted)) {
        const uint32_t window = replay_progress.windows - 1;
        const int32_t taught = learn(window);
        const prediction_t prediction = {window, conversion_clipped(), dropped, taught, replay_progress.last};
        send_event(EVENT_PREDICTION, &prediction, sizeof prediction);
    }
}

static void describe(uint32_t argument, answer_t *answer)
{
    static const shape_t shape = {
        .window = HAR_WINDOW,
        .stride = HAR_STRIDE,
        .step = HAR_CONVERT_STEP * HAR_FILTER_FACTOR,
        .phases = HAR_CONVERT_PHASES,
        .labels = HAR_LABELS,
#ifdef HAR_LEARNS
        .spares = HAR_SPARES,
        .learned_bytes = sizeof learned,
#endif
#ifdef HAR_EVENTS
        .events = HAR_EVENTS,
#endif
    };

    if (argument == 0) {
        answer->payload = &shape;
        answer->length = sizeof shape;
    } else if (argument <= HAR_LABELS) {
        const volatile char *name = har_class_names[argument - 1]; /* or the loop becomes strlen */
        answer->payload = har_class_names[argument - 1];
        while (name[answer->length]) {
            answer->length++;
        }
    } else {
        answer->status = STATUS_BAD_REQUEST;
    }
}

void live_serve(uint32_t mode, const frame_reader_t *reader, uint32_t length, answer_t *answer)
{
    if (reader->header.kind == REQUEST_DESCRIBE) {
        describe(reader->header.argument, answer);
    } else {
        serve_learning(mode, reader, length, answer);
    }
}
#endif

#if HAR_SLEEPS
static void predict_block(void)
{
    /* The room before the block lets each row pass for a whole sample, whose other channels are not read. */
    static int16_t rows[HAR_BLOCK_FIRST_CHANNEL + HAR_BLOCK_SAMPLES * HAR_BLOCK_CHANNELS];
    const int count = motion_sensor_read_block(rows + HAR_BLOCK_FIRST_CHANNEL, &dropped);

    answering = count >= 0;
    set_pace(BOARD_PACE_FULL);
    for (int i = 0; i < count; i++) {
        samples++;
        predict(rows + i * HAR_BLOCK_CHANNELS);
    }
    if (count > 0) {
        heard_at = cpu_cycles();
    }
}

void live_sleep(void)
{
    board_wake_t cause = BOARD_WAKE_SENSOR;

    if (!answering || samples == 0) { /* live_poll deals with a sensor that has given nothing yet */
        return;
    }
    board_prepare_sleep(LONGEST_SLEEP_MS);
    unattended = true;
    while (answering && (cause = board_sleep()) == BOARD_WAKE_SENSOR) {
        predict_block();
    }
    if (cause == BOARD_WAKE_TIMER) {
        answering = false; /* so live_poll reports the sensor, which is then started again */
    }
    set_pace(BOARD_PACE_FULL);
    unattended = false;
    heard_at = cpu_cycles();
}
#endif

static bool start_sensor(uint32_t mode)
{
#if HAR_SLEEPS
    if (mode == MODE_PREDICT) {
        return motion_sensor_start_blocks();
    }
#endif
    (void)mode;
    return motion_sensor_start();
}

static bool is_live(uint32_t mode)
{
    return mode == MODE_PREDICT || mode == MODE_CAPTURE;
}

void live_start(uint32_t mode)
{
    samples = dropped = 0;
#if HAR_HAS_MODEL
    conversion_start();
#endif
#ifdef HAR_LEARNS
    if (mode == MODE_PREDICT) {
        start_learning();
    }
#endif
    answering = is_live(mode) && start_sensor(mode);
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
        if (now - heard_at < PATIENCE) {
            return true;
        }
        send_event(EVENT_NO_SENSOR, 0, 0);
        return false;
    }
#if HAR_SLEEPS
    if (mode == MODE_PREDICT) {
        predict_block();
        return true;
    }
#endif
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
#if HAR_HAS_MODEL && !HAR_SLEEPS
    /* This sample stands in for the lost ones, so that a window keeps its length in time. */
    for (uint32_t copies = 0; mode == MODE_PREDICT && copies <= missed; copies++) {
        samples++;
        predict(sample);
    }
#endif
    return true;
}
