/* Stands in for a board, and feeds the real application intact and damaged frames. Each intact
 * request must get one reply, and nothing else any. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "cpu.h"
#include "replay.h"

#define WINDOW_BYTES (HAR_WINDOW * HAR_CHANNELS * 2)

const uint8_t image_start[1];
extern const uint8_t image_end[] __attribute__((alias("image_start")));

static uint8_t line[8 * WINDOW_BYTES + 256];
static size_t length, at;
static long frames, answered, delimiters, expected;
static uint32_t mode;
static uint64_t state = 88172645463325252u;

static uint32_t draw(uint32_t below)
{
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return (uint32_t)(state >> 32) % below;
}

static void put(const void *data, size_t count)
{
    for (const uint8_t *byte = data; count--; byte++) {
        if (*byte == 0xC0 || *byte == 0xDB) {
            line[length++] = 0xDB;
        }
        line[length++] = *byte == 0xC0 ? 0xDC : *byte == 0xDB ? 0xDD : *byte;
    }
}

static void damage(void)
{
    const size_t place = draw(length);
    static const uint8_t special[] = {0xC0, 0xDB, 0x00, 0xFF};

    switch (draw(4)) {
    case 0:
        length = place;
        break;
    case 1:
        memmove(line + place, line + place + 1, --length - place);
        break;
    case 2:
        line[place] = special[draw(4)];
        break;
    default:
        for (size_t i = place; i < length; i++) {
            line[i] = draw(256);
        }
    }
}

static void next_frame(void)
{
    static uint8_t payload[3 * WINDOW_BYTES];
    const uint32_t batch = REPLAY_BATCH * HAR_SENSOR_CHANNELS * 2;
    const uint32_t sizes[] = {0, 0, WINDOW_BYTES, batch, WINDOW_BYTES + 1, batch + 1, draw(batch), draw(sizeof payload)};
    const uint32_t arguments[] = {draw(6), draw(3), replay_progress.samples, draw(UINT32_MAX)};
    const uint32_t size = sizes[draw(8)];
    frame_header_t header = {0, draw(8) ? draw(10) : draw(256), draw(256), draw(65536), arguments[draw(4)]};

    for (uint32_t i = 0; i < size; i++) {
        payload[i] = draw(256);
    }
    header.crc = frame_crc(frame_crc(0, &header.kind, 8), payload, size);
    length = at = 0;
    put(&header, sizeof header);
    put(payload, size);
    expected = header.kind < REQUEST_LIMIT && size <= (mode == MODE_WINDOWS ? WINDOW_BYTES : batch);
    if (draw(2)) {
        const uint32_t before = frame_crc(0, line, length);
        damage();
        if (frame_crc(0, line, length) != before) {
            /* A wrong byte after an escape still reads as an escaped 0xDB, so the frame may be whole. */
            expected = memchr(line, 0xDB, length) ? -1 : 0;
        }
    }
    if (expected && header.kind == REQUEST_MODE && header.argument <= MODE_STREAM) {
        mode = expected < 0 ? mode : header.argument;
        length = expected < 0 ? 0 : length;
    }
    line[length++] = 0xC0;
}

int board_receive(void)
{
    if (at == length) {
        if (expected >= 0 && delimiters != 2 * expected) {
            printf("frame %ld: %ld replies, not %ld\n", frames, delimiters / 2, expected);
            exit(1);
        }
        answered += delimiters / 2;
        delimiters = 0;
        if (frames++ == FRAMES) {
            printf("%ld %ld\n", frames - 1, answered);
            exit(0);
        }
        next_frame();
    }
    return line[at++];
}

void board_send(uint8_t byte)
{
    delimiters += byte == 0xC0;
}

void board_init(void)
{
}

void board_unique_id(uint32_t id[3])
{
    (void)id;
}

void cpu_start_counter(void)
{
}

uint32_t cpu_cycles(void)
{
    return (uint32_t)state;
}

uint32_t cpu_stack_peak(void)
{
    return 0;
}
