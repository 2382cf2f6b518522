/* The memory routines that compilers call. Built with -fno-builtin, or they would call themselves. */
#include <stddef.h>
#include <stdint.h>

/* The Cortex-M4 loads and stores single words at any address. */
typedef uint32_t __attribute__((aligned(1), may_alias)) word_t;

void *memcpy(void *to, const void *from, size_t count)
{
    uint8_t *out = to;
    const uint8_t *in = from;

    for (; count >= 4; count -= 4, out += 4, in += 4) {
        *(word_t *)out = *(const word_t *)in;
    }
    while (count--) {
        *out++ = *in++;
    }
    return to;
}

void *memmove(void *to, const void *from, size_t count)
{
    if ((uintptr_t)to - (uintptr_t)from >= count) {
        return memcpy(to, from, count); /* which copies upwards */
    }
    while (count--) {
        ((uint8_t *)to)[count] = ((const uint8_t *)from)[count];
    }
    return to;
}

void *memset(void *to, int value, size_t count)
{
    uint8_t *out = to;

    for (; count >= 4; count -= 4, out += 4) {
        *(word_t *)out = (uint8_t)value * 0x01010101u;
    }
    while (count--) {
        *out++ = (uint8_t)value;
    }
    return to;
}
