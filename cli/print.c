/* Lines for people. */
#include "cli/print.h"

void weld_print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new(NULL);
    weld_append_printable(line, text);
    fprintf(stream, "%s\n", line->str);
}

int weld_print_failure(const struct weld_error *err)
{
    fprintf(stderr, "h5weld: %s\n", err->message);
    return err->status;
}

struct weld_size_text weld_size_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    struct weld_size_text size;
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1024;
    g_snprintf(size.text, sizeof size.text, "%.*f %s",
               bytes != (double)(int64_t)bytes && bytes < 100, bytes, units[unit]);
    return size;
}
