/* A job's figures as JSON. */
#include "client/report.h"
#include "proto/base/json.h"

static double seconds(uint64_t ns)
{
    return (double)ns / 1e9;
}

struct weld_limit weld_report_limit(const struct weld_figures *figures)
{
    const struct weld_counters *counters = &figures->counters;
    double disk = seconds(counters->disk_ns), read = seconds(counters->read_ns),
           codec = seconds(counters->codec_ns);
    double waits = seconds(counters->reader_wait_ns + counters->network_ns),
           writers = seconds(counters->writer_work_ns);
    double own =
        seconds(counters->reader_ns) - seconds(counters->reader_idle_ns) - read - codec - waits;
    /* Readers that wait for a writer wait for the network only while that writer is idle. */
    struct weld_limit limits[] = {
        {"reading",
         "the inputs' storage is slow; more readers (-j) help where it is a parallel file system",
         read},
        {"codec", "use more processes (-j), chunks that line up, or a faster --compress", codec},
        {"network", "run nearer to the writers, or reach a daemon by its Unix socket",
         figures->streamed ? waits - writers : 0},
        {"metadata",
         "use more processes (-j, --writers), or fewer and larger datasets (`h5weld pack`)",
         figures->streamed ? own + writers - disk : own - disk},
        {"disk", "write to faster storage, or stripe the output's folder and set --align", disk},
    };
    struct weld_limit worst = limits[0];
    double all = 1e-9;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        all += MAX(0, limits[i].share);
        worst = limits[i].share > worst.share ? limits[i] : worst;
    }
    worst.share /= all;
    return worst;
}

static json_t *histogram(const uint64_t classes[WELD_SIZE_CLASSES])
{
    json_t *list = json_array();
    for (int i = 0; i < WELD_SIZE_CLASSES; i++)
        if (classes[i])
            json_array_append_new(list, json_pack("{sI sI}", "up_to_bytes", (json_int_t)1 << i,
                                                  "count", (json_int_t)classes[i]));
    return list;
}

char *weld_report_json(const struct weld_figures *figures)
{
    const struct weld_counters *counters = &figures->counters;
    const struct weld_outcome *outcome = &figures->outcome;
    uint64_t waited_ns = counters->reader_wait_ns + counters->reader_idle_ns;
    uint64_t others_ns = waited_ns + (figures->streamed ? 0 : counters->writer_work_ns);
    const struct {
        const char *name;
        uint64_t value;
    } counts[] = {{"inputs", outcome->inputs},
                  {"datasets", counters->datasets},
                  {"readers", figures->readers},
                  {"writers", figures->writers},
                  {"bytes_read", counters->bytes_read},
                  {"bytes_written", counters->bytes_written},
                  {"output_bytes", outcome->output_bytes},
                  {"buffer_peak_bytes", counters->buffer_peak_bytes},
                  {"chunks_copied", counters->chunks_copied},
                  {"chunks_recoded", counters->chunks_recoded}},
      times[] = {{"reader_work_seconds", counters->reader_ns - MIN(counters->reader_ns, others_ns)},
                 {"reader_wait_seconds", waited_ns},
                 {"writer_work_seconds", counters->writer_work_ns},
                 {"writer_wait_seconds", counters->writer_wait_ns},
                 {"read_seconds", counters->read_ns},
                 {"codec_seconds", counters->codec_ns},
                 {"network_seconds", counters->network_ns},
                 {"disk_seconds", counters->disk_ns}};
    json_t *recoded = json_array(), *notes = json_array();
    json_auto_t *report = json_pack("{sf}", "seconds", figures->seconds);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_set_new(report, counts[i].name, json_integer((json_int_t)counts[i].value));
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        json_object_set_new(report, times[i].name, json_real(seconds(times[i].value)));
    for (guint i = 0; i < outcome->recoded->len; i++) {
        const struct weld_recoded *entry = &g_array_index(outcome->recoded, struct weld_recoded, i);
        json_array_append_new(recoded, json_pack("{so ss}", "path", weld_json_text(entry->path),
                                                 "reason", entry->reason));
    }
    for (guint i = 0; i < outcome->notes->len; i++)
        json_array_append_new(notes, weld_json_text(outcome->notes->pdata[i]));
    json_object_update_new(
        report, json_pack("{ss so so so so}", "limited_by", weld_report_limit(figures).name,
                          "recoded", recoded, "read_sizes", histogram(counters->read_sizes),
                          "write_sizes", histogram(counters->write_sizes), "notes", notes));
    return json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
}
