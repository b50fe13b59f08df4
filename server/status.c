/* The status socket. */
#include "server/status.h"
#include "proto/base/json.h"
#include "proto/transport/address.h"
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { IDLE_SECONDS = 10, MOST_REQUEST_BYTES = 8192 };

/* The thread calls nothing in GLib, whose locks a forked child could find held. */
struct weld_status_server {
    char *address;
    struct event_base *loop;
    struct evhttp *http;
    int stop_fd;
    pthread_t thread;
    pthread_mutex_t lock;
    char *json, *metrics;
};

static void answer(struct evhttp_request *request, void *context)
{
    struct weld_status_server *server = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    bool metrics = path && strcmp(path, "/metrics") == 0;
    if (!metrics && (!path || strcmp(path, "/status") != 0)) {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
        return;
    }
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      metrics ? "text/plain; version=0.0.4" : "application/json");
    pthread_mutex_lock(&server->lock);
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n",
                        metrics ? server->metrics : server->json);
    pthread_mutex_unlock(&server->lock);
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void stop(evutil_socket_t fd [[maybe_unused]], short events [[maybe_unused]], void *loop)
{
    event_base_loopbreak(loop);
}

static void *serve(void *loop)
{
    event_base_dispatch(loop);
    return NULL;
}

struct weld_status_server *weld_status_open(const char *address, struct weld_error *err)
{
    char *bound = NULL;
    int fd = weld_address_listen(address, true, &bound, err);
    if (fd < 0)
        return NULL;
    struct weld_status_server *server = g_new(struct weld_status_server, 1);
    *server = (struct weld_status_server){.address = bound,
                                          .loop = event_base_new(),
                                          .stop_fd = eventfd(0, EFD_CLOEXEC),
                                          .lock = PTHREAD_MUTEX_INITIALIZER};
    weld_status_show(server, &(struct weld_overview){0});
    server->http = evhttp_new(server->loop);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
    evhttp_set_timeout(server->http, IDLE_SECONDS);
    evhttp_set_max_headers_size(server->http, MOST_REQUEST_BYTES);
    evhttp_set_max_body_size(server->http, MOST_REQUEST_BYTES);
    evhttp_set_gencb(server->http, answer, server);
    evhttp_accept_socket(server->http, fd);
    event_base_once(server->loop, server->stop_fd, EV_READ, stop, server->loop, NULL);
    pthread_create(&server->thread, NULL, serve, server->loop);
    return server;
}

const char *weld_status_address(const struct weld_status_server *server)
{
    return server->address;
}

static json_t *describe_job(const struct weld_job_status *job)
{
    const struct weld_counters *counters = &job->counters;
    uint64_t done = MIN(counters->bytes_done, counters->bytes_total);
    double rate = job->seconds > 0 ? (double)done / job->seconds : 0;
    double readers_wait = (double)counters->reader_wait_ns + (double)counters->network_ns;
    const char *waiting = job->behind                                      ? "this job for another"
                          : readers_wait > (double)counters->reader_ns / 2 ? "readers for writers"
                          : readers_wait > 0                               ? "writers for readers"
                                                                           : "nobody";
    json_t *entry =
        json_pack("{sI so so sI sI sf sf so sI ss sf}", "id", (json_int_t)job->id, "output",
                  weld_json_text(job->output), "state", weld_json_text(job->state), "bytes_done",
                  (json_int_t)done, "bytes_total", (json_int_t)counters->bytes_total, "seconds",
                  job->seconds, "bytes_per_second", rate, "seconds_left",
                  rate > 0 ? json_real((double)(counters->bytes_total - done) / rate) : json_null(),
                  "buffer_bytes", (json_int_t)counters->buffer_bytes, "waiting", waiting,
                  "reader_wait_seconds", readers_wait / 1e9);
    if (job->behind)
        json_object_set_new(entry, "behind", json_integer((json_int_t)job->behind));
    return entry;
}

static char *describe_metrics(const struct weld_overview *overview,
                              const struct weld_counters *running)
{
    const struct {
        const char *name, *help;
        uint64_t value;
    } metrics[] = {
        {"jobs", "Jobs that are running or queued.", overview->job_count},
        {"jobs_committed_total", "Jobs that ended well.", overview->committed},
        {"jobs_failed_total", "Jobs that failed or were given up.", overview->failed},
        {"connections_refused_total", "Connections dropped before they joined a job.",
         overview->refused_connections},
        {"done_bytes_total", "Input bytes that jobs have dealt with.",
         overview->finished_bytes + running->bytes_done},
        {"buffer_bytes", "Memory in use for chunks in flight and being assembled.",
         running->buffer_bytes},
        {"buffer_limit_bytes", "The limit on that memory.", overview->buffer_limit_bytes},
    };
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        const char *name = metrics[i].name;
        g_string_append_printf(
            text, "%s# HELP h5weld_%s %s\n# TYPE h5weld_%s %s\nh5weld_%s %" PRIu64, i ? "\n" : "",
            name, metrics[i].help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge",
            name, metrics[i].value);
    }
    return g_string_free(text, false);
}

void weld_status_show(struct weld_status_server *server, const struct weld_overview *overview)
{
    struct weld_counters running = {0};
    json_t *jobs = json_array(), *failures = json_array();
    for (size_t i = 0; i < overview->job_count; i++) {
        weld_counters_add(&running, &overview->jobs[i].counters);
        json_array_append_new(jobs, describe_job(&overview->jobs[i]));
    }
    for (const GList *each = overview->failures ? overview->failures->head : NULL; each;
         each = each->next)
        json_array_append_new(failures, weld_json_text(each->data));
    json_auto_t *all = json_pack("{so sI sI sI sI so}", "jobs", jobs, "buffer_bytes",
                                 (json_int_t)running.buffer_bytes, "buffer_limit_bytes",
                                 (json_int_t)overview->buffer_limit_bytes, "jobs_committed",
                                 (json_int_t)overview->committed, "jobs_failed",
                                 (json_int_t)overview->failed, "recent_failures", failures);
    char *json = json_dumps(all, JSON_REAL_PRECISION(6)),
         *metrics = describe_metrics(overview, &running);
    pthread_mutex_lock(&server->lock);
    free(server->json);
    g_free(server->metrics);
    server->json = json;
    server->metrics = metrics;
    pthread_mutex_unlock(&server->lock);
}

void weld_status_close(struct weld_status_server *server)
{
    eventfd_write(server->stop_fd, 1);
    pthread_join(server->thread, NULL);
    evhttp_free(server->http);
    event_base_free(server->loop);
    close(server->stop_fd);
    if (weld_address_is_local(server->address))
        unlink(server->address);
    free(server->json);
    g_free(server->metrics);
    g_free(server->address);
    g_free(server);
}
