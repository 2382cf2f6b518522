/* The model as the application calls it, whether the image holds one task or several. */
#ifndef TASK_H
#define TASK_H

#include "har_model.h"

#ifdef HAR_TASKS
#define MOST_CLASSES HAR_MOST_CLASSES
#define MOST_SENSOR_CHANNELS HAR_MOST_SENSOR_CHANNELS
#define MOST_STEPS HAR_MOST_STEPS

/* The one that the last REQUEST_MODE chose. */
extern har_task_t task;

#define TASK_SENSOR_CHANNELS ((uint32_t)har_tasks[task].sensor_channels)
#define TASK_WINDOW_VALUES ((uint32_t)(har_tasks[task].window * har_tasks[task].channels))
#define task_window(stream) ((int16_t *)&(stream)->own)
#define task_stream_init(stream) har_stream_init(stream, task)
#define task_classify(window, scores) har_classify(task, window, scores)
#define task_profile_with(profiler) har_profile_with(profiler)
#else
#define MOST_CLASSES HAR_CLASSES
#define MOST_SENSOR_CHANNELS HAR_SENSOR_CHANNELS
#define MOST_STEPS HAR_STEPS

#define TASK_SENSOR_CHANNELS HAR_SENSOR_CHANNELS
#define TASK_WINDOW_VALUES (HAR_WINDOW * HAR_CHANNELS)
#define task_window(stream) ((stream)->window)
#define task_stream_init(stream) har_stream_init(stream)
#define task_classify(window, scores) har_classify(window, scores)
#define task_profile_with(profiler) (har_profiler = (profiler))
#endif

#endif
