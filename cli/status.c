/* `h5weld status`: asks a status socket. */
#include "cli/commands.h"
#include "cli/print.h"
#include "proto/base/io.h"
#include "proto/base/json.h"
#include "proto/transport/address.h"
#include <sys/socket.h>

enum { ANSWER_SECONDS = 10, MOST_ANSWER_BYTES = 64 << 20 };

static json_t *ask(const char *address, struct weld_error *err)
{
    static const char request[] = "GET /status HTTP/1.0\r\n\r\n";
    weld_fd fd = weld_address_connect(address, err);
    if (fd < 0)
        return NULL;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ANSWER_SECONDS, 0},
               sizeof(struct timeval));
    g_autoptr(GString) answer = g_string_new(NULL);
    char block[4096];
    for (ssize_t size = send(fd, request, sizeof request - 1, MSG_NOSIGNAL);
         size > 0 && answer->len < MOST_ANSWER_BYTES;)
        if ((size = read(fd, block, sizeof block)) > 0)
            g_string_append_len(answer, block, size);
    const char *body = strstr(answer->str, "\r\n\r\n");
    json_t *status = body ? json_loads(body, 0, NULL) : NULL;
    if (!status)
        weld_error_set(err, WELD_CAUSE_GIVEN,
                       "%s: this is not a status socket; give the address of --status", address);
    return status;
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *text(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static void print_status(const json_t *status)
{
    const json_t *jobs = json_object_get(status, "jobs"),
                 *failures = json_object_get(status, "recent_failures");
    printf("%zu jobs, %.0f committed, %.0f failed; buffer %s of %s\n", json_array_size(jobs),
           number(status, "jobs_committed"), number(status, "jobs_failed"),
           weld_size_text(number(status, "buffer_bytes")).text,
           weld_size_text(number(status, "buffer_limit_bytes")).text);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (number(job, "behind") > 0)
            weld_print_line(stdout, "job %.0f: %s: queued behind job %.0f", number(job, "id"),
                            text(json_object_get(job, "output")), number(job, "behind"));
        else
            weld_print_line(stdout, "job %.0f: %s: %s, %s of %s, %s/s, %.0f s left; waiting: %s",
                            number(job, "id"), text(json_object_get(job, "output")),
                            text(json_object_get(job, "state")),
                            weld_size_text(number(job, "bytes_done")).text,
                            weld_size_text(number(job, "bytes_total")).text,
                            weld_size_text(number(job, "bytes_per_second")).text,
                            number(job, "seconds_left"), text(json_object_get(job, "waiting")));
    }
    for (size_t i = 0; i < json_array_size(failures); i++)
        weld_print_line(stdout, "%s", text(json_array_get(failures, i)));
}

bool weld_show_status(const struct weld_command *command, struct weld_error *err)
{
    for (bool first = true; first || command->watch; first = false) {
        if (!first)
            sleep(1);
        json_auto_t *status = ask(command->arguments->pdata[0], err);
        /* What was being watched has ended. */
        if (!status)
            return !first;
        if (command->watch && !command->json && isatty(STDOUT_FILENO))
            fputs("\033[H\033[J", stdout);
        if (!command->json)
            print_status(status);
        else if (json_dumpf(status, stdout, JSON_REAL_PRECISION(6)) == 0)
            putchar('\n');
        fflush(stdout);
    }
    return true;
}
