/* Failing: the call that fails gives the cause, its callers add object and file.
 * Each macro fills ERR and is false, so `return weld_fail(err, ...)` ends a function. */
#ifndef WELD_ERROR_H
#define WELD_ERROR_H

#include <glib.h>
#include <h5weld/error.h>

enum weld_cause {
    WELD_CAUSE_GIVEN,
    WELD_CAUSE_USAGE,
    WELD_CAUSE_ERRNO,
    WELD_CAUSE_HDF5,
    WELD_CAUSE_EARLIER,
    WELD_CAUSE_LOST
};

/* The status of a failure that only follows from another process's, which is the one to report. */
enum { WELD_LOST = 3 };

/* Control characters in the text are escaped, so that the message stays one line. */
void weld_error_set(struct weld_error *err, enum weld_cause cause, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Lets static analysis see the result, which a variadic function would hide. */
static inline bool weld_failed(void)
{
    return false;
}

#define weld_fail(err, ...) (weld_error_set(err, WELD_CAUSE_GIVEN, __VA_ARGS__), weld_failed())
#define weld_fail_usage(err, ...)                                                                  \
    (weld_error_set(err, WELD_CAUSE_USAGE, __VA_ARGS__), weld_failed())
#define weld_fail_lost(err, ...) (weld_error_set(err, WELD_CAUSE_LOST, __VA_ARGS__), weld_failed())
/* These three add ": " and, in turn: strerror(errno); HDF5's innermost reason, which the next
 * HDF5 call would clear; the message that ERR already holds. */
#define weld_fail_errno(err, ...)                                                                  \
    (weld_error_set(err, WELD_CAUSE_ERRNO, __VA_ARGS__), weld_failed())
#define weld_fail_hdf5(err, ...) (weld_error_set(err, WELD_CAUSE_HDF5, __VA_ARGS__), weld_failed())
#define weld_fail_in(err, ...) (weld_error_set(err, WELD_CAUSE_EARLIER, __VA_ARGS__), weld_failed())

/* Appends TEXT with control characters as \xNN. */
void weld_append_printable(GString *out, const char *text);

#endif
