/* The requests that run the model on data from the host. */
#ifndef REPLAY_H
#define REPLAY_H

#include "har_tasks.h"
#include "protocol.h"

#define REPLAY_BATCH (MOST_SENSOR_CHANNELS < 48 ? 48 / MOST_SENSOR_CHANNELS : 1)

typedef struct {
    int32_t label;
    uint32_t cycles;
    int32_t confidence; /* per cent, or NO_CONFIDENCE */
    task_event_t event;
    int32_t scores[MOST_CLASSES];
} result_t;

typedef struct {
    uint32_t samples;        /* pushed so far */
    uint32_t windows;        /* classified so far */
    uint32_t between_cycles; /* spent on the samples that ended no window; wraps */
    uint32_t longest_push;   /* cycles */
    result_t last;
} progress_t;

extern progress_t replay_progress;

/* Empty the task's stream, and point the reader at the buffer that the mode's requests fill.
 * `argument` is that of REQUEST_MODE. */
void replay_start(uint32_t argument, frame_reader_t *reader);

task_stream_t *replay_stream(void);

/* Give the stream one sample. Nonzero if that ended a window: see `replay_progress.last`. */
int replay_push(const int16_t *sample);

void replay_serve(uint32_t mode, const frame_header_t *request, uint32_t length, answer_t *answer);

#endif
