/* Builds the one line that says why something failed. */
#include "proto/base/error.h"
#include "proto/base/hdf5.h"
#include <errno.h>
#include <string.h>

void weld_append_printable(GString *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c == 0x7f)
            g_string_append_printf(out, "\\x%02x", *c);
        else
            g_string_append_c(out, (char)*c);
}

static herr_t append_innermost(unsigned depth, const H5E_error2_t *error, void *text)
{
    if (depth == 0 && error->desc)
        g_string_append_printf(text, ": %s", error->desc);
    return 0;
}

void weld_error_set(struct weld_error *err, enum weld_cause cause, const char *format, ...)
{
    int number = errno;
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);

    if (cause == WELD_CAUSE_ERRNO)
        g_string_append_printf(text, ": %s", g_strerror(number));
    else if (cause == WELD_CAUSE_HDF5)
        H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, append_innermost, text);
    else if (cause == WELD_CAUSE_EARLIER)
        g_string_append_printf(text, ": %s", err->message);
    if (cause != WELD_CAUSE_EARLIER)
        err->status = cause == WELD_CAUSE_USAGE  ? WELD_USAGE
                      : cause == WELD_CAUSE_LOST ? WELD_LOST
                                                 : WELD_FAILED;

    g_autoptr(GString) line = g_string_new(NULL);
    weld_append_printable(line, text->str);
    /* The cause stands last, so a line that is too long loses its middle. */
    size_t half = sizeof err->message / 2 - 2;
    if (line->len >= sizeof err->message)
        g_string_insert(g_string_erase(line, half, line->len - 2 * half), half, "...");
    g_strlcpy(err->message, line->str, sizeof err->message);
}
