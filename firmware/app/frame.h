/* The serial port runs at 921,600 baud, 8N1, and carries frames. A frame is a header and a payload.
 * It lies between two C0 bytes, with C0 sent as DB DC and DB as DB DD, as in SLIP (RFC 1055).
 * All fields are little-endian. A damaged frame is ignored. */
#ifndef FRAME_H
#define FRAME_H

#include <stdint.h>

/* It is sent as it lies in memory. */
typedef struct {
    uint32_t crc; /* zlib's CRC-32 of the rest of the header and the payload */
    uint8_t kind;   /* a request, a reply or an event of protocol.h */
    uint8_t status; /* in a reply, a status of protocol.h */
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
