#include "frame.h"

#include "board.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

#define HEADER ((uint32_t)sizeof(frame_header_t))

uint32_t frame_crc(uint32_t crc, const void *data, uint32_t length)
{
    static const uint32_t by_nibble[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
        0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
        0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    const uint8_t *byte = data;

    crc = ~crc;
    for (; length; length--) {
        crc ^= *byte++;
        crc = (crc >> 4) ^ by_nibble[crc & 15];
        crc = (crc >> 4) ^ by_nibble[crc & 15];
    }
    return ~crc;
}

static uint32_t checksum(const frame_header_t *header, const void *payload, uint32_t length)
{
    const uint32_t skipped = sizeof header->crc;
    return frame_crc(frame_crc(0, (const uint8_t *)header + skipped, HEADER - skipped), payload,
                     length);
}

int32_t frame_receive(frame_reader_t *reader)
{
    int byte;

    while ((byte = board_receive()) >= 0) {
        const uint32_t at = reader->count - HEADER; /* wraps while the header is incomplete */

        if (byte == END) {
            reader->count = reader->escaped = 0;
            if (at <= reader->capacity &&
                reader->header.crc == checksum(&reader->header, reader->payload, at)) {
                return (int32_t)at;
            }
        } else if (byte == ESCAPE) {
            reader->escaped = 1;
        } else {
            if (reader->escaped) {
                reader->escaped = 0;
                byte = byte == ESCAPED_END ? END : ESCAPE;
            }
            if (at < reader->capacity) {
                reader->payload[at] = (uint8_t)byte;
            } else if (reader->count < HEADER) {
                ((uint8_t *)&reader->header)[reader->count] = (uint8_t)byte;
            } else if (at > reader->capacity) {
                continue; /* too long already; the count must not wrap */
            }
            reader->count++;
        }
    }
    return FRAME_NONE;
}

static void send_escaped(const void *data, uint32_t length)
{
    const uint8_t *next = data;

    for (; length; length--) {
        uint8_t byte = *next++;
        if (byte == END || byte == ESCAPE) {
            board_send(ESCAPE);
            byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
        }
        board_send(byte);
    }
}

void frame_seal(frame_header_t *header, const void *payload, uint32_t length)
{
    header->crc = checksum(header, payload, length);
}

void frame_send_sealed(const frame_header_t *header, const void *payload, uint32_t length)
{
    board_send(END); /* ends whatever noise came before */
    send_escaped(header, HEADER);
    send_escaped(payload, length);
    board_send(END);
}

void frame_send(frame_header_t *header, const void *payload, uint32_t length)
{
    frame_seal(header, payload, length);
    frame_send_sealed(header, payload, length);
}
