/* Answer the host's requests and, in an image with a sensor, follow the sensor between them. */
#include "app.h"
#include "board.h"
#include "cpu.h"
#include "har_config.h"
#include "live.h"
#include "protocol.h"

#if HAR_HAS_MODEL
#include "replay.h"
#endif
#if HAR_IS_SKETCH
#include "har_sketch_id.h"
#endif

#define FIRST_MODE (!HAR_HAS_SENSOR ? MODE_IDLE : HAR_HAS_MODEL ? MODE_PREDICT : MODE_CAPTURE)
#define MODEL_MODES (HAR_HAS_MODEL ? 1u << MODE_WINDOWS | 1u << MODE_STREAM : 0)
#define SENSOR_MODES (HAR_HAS_SENSOR ? 1u << MODE_CAPTURE | 1u << FIRST_MODE : 0)
#define OFFERED_MODES (1u << MODE_IDLE | MODEL_MODES | SENSOR_MODES)

static frame_reader_t reader;
static uint32_t mode;

static void reply(uint8_t status, const void *payload, uint32_t length)
{
    reader.header.kind |= REPLY;
    reader.header.status = status;
    frame_send(&reader.header, payload, length);
}

/* Not inlined, so that its buffer is off the stack while the model runs. */
__attribute__((noinline)) static void say_hello(void)
{
    const uint32_t before = cpu_cycles();
    hello_t hello = {0};

    hello.version = PROTOCOL_VERSION;
    hello.first_mode = FIRST_MODE;
#if HAR_HAS_MODEL
    hello.classes = MOST_CLASSES;
    hello.batch = REPLAY_BATCH;
    for (uint32_t i = 0; i < sizeof hello.model_hash; i++) {
        hello.model_hash[i] = HAR_MODEL_HASH[i];
    }
#endif
#if HAR_HAS_SENSOR
    hello.sensor_hz = HAR_SENSOR_MILLIHZ / 1000;
    hello.sensor_thousandths = HAR_SENSOR_MILLIHZ % 1000;
    hello.sensor_micro_g = HAR_SENSOR_MICRO_G;
    hello.sensor_micro_dps = HAR_SENSOR_MICRO_DPS;
#endif
#if HAR_IS_SKETCH
    hello.image_crc = HAR_SKETCH_ID;
#else
    hello.image_crc = frame_crc(0, image_start, (uint32_t)(image_end - image_start));
#endif
    hello.has_counter = cpu_cycles() != before;
    if (hello.has_counter) { /* QEMU has no counter, and faults where the id would be */
        board_unique_id(hello.unique_id);
    }
    reply(STATUS_OK, &hello, sizeof hello);
}

static uint8_t enter(uint32_t argument)
{
    const uint32_t wanted = mode_of(argument);

    if (wanted > MODE_CAPTURE || !(OFFERED_MODES >> wanted & 1)) {
        return STATUS_UNSUPPORTED;
    }
    mode = wanted;
#if HAR_HAS_MODEL
    replay_start(argument, &reader);
#endif
#if HAR_HAS_SENSOR
    live_start(mode);
#endif
    return STATUS_OK;
}

static void serve(uint32_t length)
{
    frame_header_t *request = &reader.header;
    answer_t answer = {STATUS_OK, 0, 0};

    cpu_start_counter();
    if (request->kind == REQUEST_HELLO) {
        say_hello();
        return;
    }
    if (request->kind == REQUEST_MODE) {
        const uint32_t previous = mode;
        answer.status = enter(request->argument);
        request->argument = previous;
    } else if (request->kind == REQUEST_STACK) {
        request->argument = cpu_stack_peak();
#if HAR_HAS_MODEL && HAR_HAS_SENSOR
    } else if (request->kind == REQUEST_DESCRIBE || request->kind == REQUEST_TEACH ||
               request->kind == REQUEST_LEARNED) {
        live_serve(mode, &reader, length, &answer);
#endif
    } else {
#if HAR_HAS_MODEL
        replay_serve(mode, request, length, &answer);
#else
        (void)length;
        answer.status = STATUS_UNSUPPORTED;
#endif
    }
    reply(answer.status, answer.payload, answer.length);
}

#if HAR_SLEEPS || HAR_IDLES
/* The core keeps running for a second after a reset, a request or a stir on the line: more may follow. */
static void rest_when_quiet(bool heard)
{
    static uint32_t heard_at;

    if (heard) {
        heard_at = cpu_cycles();
    } else if (cpu_cycles() - heard_at >= HAR_CLOCK_HZ) {
#if HAR_SLEEPS
        if (mode == MODE_PREDICT) {
            live_sleep();
            heard_at = cpu_cycles();
        }
#else
        board_idle();
        heard_at = cpu_cycles() - HAR_CLOCK_HZ; /* so that the line stays quiet when the counter wraps */
#endif
    }
}
#endif

void app_start(void)
{
    board_init();
    enter(FIRST_MODE);
}

void app_poll(void)
{
    const int32_t length = frame_receive(&reader);

    if (length != FRAME_NONE && reader.header.kind < REQUEST_LIMIT) {
        serve((uint32_t)length);
    }
#if HAR_HAS_SENSOR
    if (!live_poll(mode)) {
        enter(mode);
    }
#endif
#if HAR_SLEEPS || HAR_IDLES
    rest_when_quiet(length != FRAME_NONE);
#endif
}

#if !HAR_IS_SKETCH
int main(void)
{
    app_start();
    for (;;) {
        app_poll();
    }
}
#endif
