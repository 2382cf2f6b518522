/* Checksummed frames over a byte stream: a header and a payload, delimited as in SLIP (RFC 1055). */
#ifndef FRAME_H
#define FRAME_H

#include <stdint.h>

/* Sent as it lies in memory, little-endian. */
typedef struct {
    uint32_t crc; /* CRC-32 of the rest of the header and the payload */
    uint8_t kind;
    uint8_t status;
    uint16_t sequence; /* a reply repeats its request's */
    uint32_t argument;
} frame_header_t;

/* Zero it, then say where payloads go. Damaged frames may write there too, within `capacity`. */
typedef struct {
    frame_header_t header;
    uint8_t *payload;
    uint32_t capacity;
    uint32_t count; /* bytes of the current frame so far */
    uint8_t escaped;
} frame_reader_t;

#define FRAME_NONE (-1)

/* Take the bytes that have arrived. Returns the payload's length when an intact frame ends. */
int32_t frame_receive(frame_reader_t *reader);

/* Fill in the header's checksum, and send the frame. */
void frame_send(frame_header_t *header, const void *payload, uint32_t length);

/* The same in two steps: fill in the checksum, and then send. */
void frame_seal(frame_header_t *header, const void *payload, uint32_t length);
void frame_send_sealed(const frame_header_t *header, const void *payload, uint32_t length);

/* zlib's CRC-32; start from 0. */
uint32_t frame_crc(uint32_t crc, const void *data, uint32_t length);

#endif
