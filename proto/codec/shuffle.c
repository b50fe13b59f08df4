/* HDF5's shuffle filter, in loops that the compiler turns into vector code. */
#include "proto/codec/shuffle.h"
#include "proto/base/vector.h"
#include <string.h>

static inline __attribute__((always_inline)) void
transpose(const char *restrict in, char *restrict out, size_t count, size_t width, bool back)
{
    WELD_INDEPENDENT_STEPS
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            if (back)
                out[i * width + byte] = in[byte * count + i];
            else
                out[byte * count + i] = in[i * width + byte];
}

static inline __attribute__((always_inline)) void run(const char *in, char *out, size_t size,
                                                      size_t width, bool back)
{
    size_t count = width > 1 ? size / width : 0;
    if (width == 2)
        transpose(in, out, count, 2, back);
    else if (width == 4)
        transpose(in, out, count, 4, back);
    else if (width == 8)
        transpose(in, out, count, 8, back);
    else
        transpose(in, out, count, width, back);
    memcpy(out + count * width, in + count * width, size - count * width);
}

WELD_VECTORISED static void forward(const void *in, void *out, size_t size, size_t width)
{
    run(in, out, size, width, false);
}

WELD_VECTORISED static void backward(const void *in, void *out, size_t size, size_t width)
{
    run(in, out, size, width, true);
}

void weld_shuffle(const void *in, void *out, size_t size, size_t width)
{
    forward(in, out, size, width);
}

void weld_unshuffle(const void *in, void *out, size_t size, size_t width)
{
    backward(in, out, size, width);
}
