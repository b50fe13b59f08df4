/* How every h5weld call says what went wrong. */
#ifndef H5WELD_ERROR_H
#define H5WELD_ERROR_H

#define WELD_API __attribute__((visibility("default")))

enum weld_status { WELD_OK = 0, WELD_FAILED = 1, WELD_USAGE = 2 };

enum { WELD_MESSAGE_BYTES = 2048 };

struct weld_error {
    int status;                       /* a weld_status; 128 + N after signal N */
    char message[WELD_MESSAGE_BYTES]; /* one line: file, object, cause */
};

#endif
