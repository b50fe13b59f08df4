/* --dry-run: the plan for people. */
#include "client/plan/steps.h"

enum { MOST_LINES = 40, METADATA_BYTES = 400 };

static void append_line(GString *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void append_line(GString *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    weld_append_printable(plan, line);
    g_string_append_c(plan, '\n');
}

static void describe_dataset(GString *plan, const struct weld_output *output)
{
    const struct weld_dataset *dataset = &output->dataset;
    g_autofree char *type = weld_type_name(dataset->type),
                    *shape = weld_shape_text(dataset->rank, dataset->dims);
    g_autofree char *chunk =
        dataset->layout == H5D_CHUNKED ? weld_shape_text(dataset->rank, dataset->chunk) : NULL;
    g_autofree char *size =
        g_format_size_full(weld_output_stored_bytes(output), G_FORMAT_SIZE_IEC_UNITS);
    guint pieces = output->pieces->len - output->extends;
    append_line(plan, "  %s  %s %s%s%s, %s in %u piece%s: %s%s", output->path, type, shape,
                chunk ? " in chunks of " : "", chunk ? chunk : "", size, pieces,
                pieces == 1 ? "" : "s",
                output->mappings        ? "linked"
                : output->recode_reason ? "recoded, as "
                                        : "copied",
                output->recode_reason ? output->recode_reason : "");
}

void weld_plan_describe(struct weld_job *job)
{
    GString *plan = job->outcome.plan;
    uint64_t counts[2] = {0}, objects = 0, shown = 0;
    WELD_EACH_NODE(node, job->root) {
        objects++;
        if (node->output)
            counts[node->output->recode_reason != NULL]++;
    }
    g_autofree char *size = g_format_size_full(weld_plan_bytes(job) + objects * METADATA_BYTES,
                                               G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *left = g_format_size_full(job->opened.free_bytes, G_FORMAT_SIZE_IEC_UNITS);
    append_line(plan, "%s %u inputs into %s%s", weld_job_names[job->options->job],
                job->inputs->len - (job->old_output != NULL), job->options->output,
                job->in_place ? ", in place" : "");
    append_line(plan, "expected size: about %s; free space: %s", size,
                job->opened.free_bytes == UINT64_MAX ? "unknown" : left);
    append_line(plan, "datasets: %" PRIu64 " %s, %" PRIu64 " recoded", counts[0],
                job->options->link ? "linked" : "copied", counts[1]);
    /* Those that cost time come first. */
    for (int recoded = 1; recoded >= 0; recoded--)
        WELD_EACH_NODE(node, job->root)
            if (node->output && (node->output->recode_reason != NULL) == recoded &&
                shown++ < MOST_LINES)
                describe_dataset(plan, node->output);
    if (shown > MOST_LINES)
        append_line(plan, "  and %" PRIu64 " more", shown - MOST_LINES);
    for (guint i = 0; i < MIN(job->outcome.notes->len, MOST_LINES); i++)
        append_line(plan, "note: %s", (char *)job->outcome.notes->pdata[i]);
    for (guint i = 0; i < job->conflicts->len; i++)
        append_line(plan, "conflict: %s", (char *)job->conflicts->pdata[i]);
}
