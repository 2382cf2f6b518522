#include "replay.h"

#include "cpu.h"
#include "har_config.h"
#include "ina228.h"

#define SAMPLE_BYTES (task_sensor_channels(task) * sizeof(int16_t))
#define WINDOW_BYTES (task_window_values(task) * sizeof(int16_t))

progress_t replay_progress;

/* The one that the last REQUEST_MODE chose. */
static uint32_t task;

/* A mode uses one or the other. */
static union {
    task_stream_t stream;
    task_window_t window;
} input;

static union {
    int16_t samples[REPLAY_BATCH * MOST_SENSOR_CHANNELS];
    struct {
        uint32_t steps[MOST_STEPS];
        uint32_t started;
    } profile;
#if HAR_HAS_METER
    energy_t energy;
#endif
} scratch;

/* What two readings of the counter differ by with nothing between them. */
static uint32_t reading_cycles;

void replay_start(uint32_t argument, frame_reader_t *reader)
{
    const uint32_t mode = mode_of(argument);
    const uint32_t before = cpu_cycles();

    reading_cycles = cpu_cycles() - before;
    task = task_of(argument);
    task_stream_init(task, &input.stream);
    replay_progress.samples = replay_progress.windows = 0;
    replay_progress.between_cycles = replay_progress.longest_push = 0;
    reader->payload = mode == MODE_WINDOWS ? (uint8_t *)&input.window : (uint8_t *)scratch.samples;
    reader->capacity = mode == MODE_WINDOWS ? WINDOW_BYTES : sizeof scratch.samples;
}

task_stream_t *replay_stream(void)
{
    return &input.stream;
}

static void classify(void)
{
    result_t *result = &replay_progress.last;
    int confidence;
    const uint32_t before = cpu_cycles();

    result->label = task_classify(task, &input.window, result->scores, &confidence);
    result->cycles = cpu_cycles() - before - reading_cycles;
    result->confidence = confidence;
    result->event = (task_event_t){NO_EVENT, 0, 0};
}

int replay_push(const int16_t *sample)
{
    progress_t *progress = &replay_progress;
    const uint32_t before = cpu_cycles();
    const int label = task_stream_push(task, &input.stream, sample, progress->last.scores);
    const uint32_t cycles = cpu_cycles() - before - reading_cycles;

    progress->samples++;
    if (cycles > progress->longest_push) {
        progress->longest_push = cycles;
    }
    if (label == HAR_PENDING) {
        progress->between_cycles += cycles;
        return 0;
    }
    progress->windows++;
    progress->last.label = label;
    progress->last.cycles = cycles;
    progress->last.confidence = task_stream_confidence(task, &input.stream);
    progress->last.event = task_stream_event(task, &input.stream);
    return 1;
}

static void end_step(unsigned step)
{
    const uint32_t now = cpu_cycles();

    scratch.profile.steps[step] += now - scratch.profile.started - reading_cycles;
    scratch.profile.started = cpu_cycles();
}

static void profile(void)
{
    int confidence;

    for (unsigned step = 0; step < MOST_STEPS; step++) {
        scratch.profile.steps[step] = 0;
    }
    task_profile_with(end_step);
    scratch.profile.started = cpu_cycles();
    task_classify(task, &input.window, replay_progress.last.scores, &confidence);
    task_profile_with(0);
}

/* Stops after a window, so that a reply never has two to report. A repeat pushes nothing. */
static void push(uint32_t first, uint32_t count)
{
    if (first == replay_progress.samples) {
        for (uint32_t i = 0; i < count && !replay_push(&scratch.samples[i * task_sensor_channels(task)]); i++) {
        }
    }
}

#if HAR_HAS_METER
static uint8_t meter(uint32_t runs)
{
    int confidence;

    if (!ina228_start()) {
        return STATUS_NO_METER;
    }
    const uint32_t before = cpu_cycles();
    for (; runs; runs--) {
        task_classify(task, &input.window, replay_progress.last.scores, &confidence);
    }
    scratch.energy.cycles = cpu_cycles() - before;
    return ina228_read(&scratch.energy) ? STATUS_OK : STATUS_NO_METER;
}
#endif

void replay_serve(uint32_t mode, const frame_header_t *request, uint32_t length, answer_t *answer)
{
    const uint8_t kind = request->kind;

    if (kind == REQUEST_PUSH ? mode != MODE_STREAM : mode != MODE_WINDOWS) {
        answer->status = STATUS_WRONG_MODE;
    } else if (kind == REQUEST_PUSH ? length % SAMPLE_BYTES != 0 : length != WINDOW_BYTES) {
        answer->status = STATUS_BAD_REQUEST;
    } else if (kind == REQUEST_PUSH) {
        push(request->argument, length / SAMPLE_BYTES);
        answer->payload = &replay_progress;
        answer->length = sizeof replay_progress;
    } else if (kind == REQUEST_CLASSIFY) {
        classify();
        answer->payload = &replay_progress.last;
        answer->length = sizeof replay_progress.last;
    } else if (kind == REQUEST_PROFILE) {
        profile();
        answer->payload = scratch.profile.steps;
        answer->length = sizeof scratch.profile.steps;
#if HAR_HAS_METER
    } else if (kind == REQUEST_ENERGY) {
        answer->status = meter(request->argument);
        answer->payload = &scratch.energy;
        answer->length = sizeof scratch.energy;
#endif
    } else {
        answer->status = STATUS_UNSUPPORTED;
    }
}
