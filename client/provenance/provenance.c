/* A job's provenance: which inputs the output already holds, and what this job adds to the record.
 */
#include "client/provenance/provenance.h"
#include "client/provenance/history.h"
#include "proto/base/activity.h"
#include <time.h>

struct weld_provenance {
    struct weld_history history;
    const char *selection;
    GArray *asides;
};

struct census {
    struct weld_job *job;
    bool whole, lenient;
    GString *out;
};

static bool identify_one(void *context, size_t task, struct weld_error *err)
{
    struct census *census = context;
    struct weld_input *input = weld_job_input(census->job, task);
    struct weld_identity identity;
    g_auto(weld_arena) arena = {0};
    if (input == census->job->old_output)
        return true;
    if (input->identity)
        return weld_input_is_unchanged(input, err);
    /* The scan deals with an input that cannot be read. */
    if (!weld_identify(input, census->whole, &identity, &arena, err) && !census->lenient)
        return false;
    weld_put_uint(census->out, task);
    weld_put_identity(census->out, &identity);
    return true;
}

static bool identify(struct weld_job *job, bool for_all, struct weld_error *err)
{
    g_autoptr(GString) out = g_string_new(NULL);
    struct census census = {job, for_all || job->options->append || job->options->job == WELD_SUM,
                            for_all && job->options->missing == WELD_MISSING_SKIP, out};
    weld_activity_on(NULL);
    if (!weld_team_run(job->team, job->inputs->len, identify_one, &census, err))
        return false;
    g_autoptr(GPtrArray) posts =
        (for_all ? weld_team_share : weld_team_gather)(job->team, weld_bytes_of(out), err);
    for (guint i = 0; posts && i < posts->len; i++)
        for (struct weld_cursor in =
                 weld_cursor_on(weld_bytes_kept(&job->arena, weld_bytes_in(posts->pdata[i])));
             weld_cursor_more(&in);) {
            struct weld_input *input = weld_job_input(job, weld_get_uint(&in));
            weld_get_identity(&in, input->identity =
                                       weld_arena_new(&job->arena, struct weld_identity, 1));
        }
    return posts != NULL;
}

bool weld_provenance_identify(struct weld_job *job, struct weld_error *err)
{
    return identify(job, false, err);
}

static const char *describe_selection(struct weld_job *job)
{
    const struct weld_options *options = job->options;
    const GPtrArray *lists[] = {options->include, options->exclude, options->fields};
    const char *const names[] = {"include", "exclude", "fields"};
    g_autoptr(GString) text = g_string_new(options->nest ? "nest;" : "");
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint k = 0; k < lists[i]->len; k++)
            g_string_append_printf(text, "%s %s;", names[i], (char *)lists[i]->pdata[k]);
    for (guint i = 0; i < options->slices->len; i++)
        g_string_append_printf(text, "slice %s;",
                               g_array_index(options->slices, struct weld_slice, i).text);
    return weld_arena_text(&job->arena, text->str);
}

struct holding {
    const struct weld_record *record;
    const struct weld_identity *identity;
};

/* What the output holds, by name and by sample: each a GArray of struct holding. */
struct holdings {
    GHashTable *by_name, *by_sample;
};

static void hold(GHashTable *table, const void *key, struct holding holding)
{
    if (!g_hash_table_contains(table, key))
        g_hash_table_insert(table, (void *)key, g_array_new(false, false, sizeof holding));
    g_array_append_val(g_hash_table_lookup(table, key), holding);
}

static bool is_like_this_job(const struct weld_job *job, const struct weld_record *record)
{
    return g_str_equal(record->job, weld_job_names[job->options->job]) &&
           g_str_equal(record->selection, job->provenance->selection);
}

/* Sets *HELD if the input is to be skipped. */
static bool admit_one(struct weld_job *job, const struct holdings *holdings,
                      const struct weld_input *input, bool *held, struct weld_error *err)
{
    const GArray *named = g_hash_table_lookup(holdings->by_name, input->identity->name),
                 *alike = g_hash_table_lookup(holdings->by_sample, &input->identity->sample);
    bool name_is_known = false;
    for (guint i = 0; named && i < named->len; i++) {
        const struct holding *holding = &g_array_index(named, struct holding, i);
        name_is_known |= is_like_this_job(job, holding->record);
        if ((*held = is_like_this_job(job, holding->record) &&
                     weld_contents_compare(holding->identity, input->identity) == WELD_SAME))
            return true;
    }
    if (job->options->allow_repeats)
        return true;
    if (name_is_known && (job->options->job == WELD_CONCAT || job->options->job == WELD_STACK))
        return weld_fail(err,
                         "%s: %s holds a file of this name, which has changed since; to add it as "
                         "well, use --allow-repeats",
                         input->path, job->options->output);
    for (guint i = 0; alike && i < alike->len; i++) {
        const struct holding *holding = &g_array_index(alike, struct holding, i);
        if (is_like_this_job(job, holding->record) &&
            !g_str_equal(holding->identity->name, input->identity->name) &&
            weld_contents_compare(holding->identity, input->identity) != WELD_DIFFERENT)
            return weld_fail(
                err,
                "%s: %s holds this content already, from %s; to add it again, use --allow-repeats",
                input->path, job->options->output, holding->identity->name);
    }
    return true;
}

static bool admit_all(struct weld_job *job, struct weld_error *err)
{
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_sample =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_array_unref);
    const GArray *records = job->provenance->history.records;
    for (guint i = 0; i < records->len; i++) {
        const struct weld_record *record = &g_array_index(records, struct weld_record, i);
        for (const struct weld_identity *identity = record->inputs;
             identity < record->inputs + record->input_count; identity++) {
            hold(by_name, identity->name, (struct holding){record, identity});
            hold(by_sample, &identity->sample, (struct holding){record, identity});
        }
    }
    guint kept = 0;
    for (guint i = 0; i < job->inputs->len; i++) {
        struct weld_input *input = weld_job_input(job, i);
        bool held = false;
        if (!admit_one(job, &(struct holdings){by_name, by_sample}, input, &held, err))
            return false;
        if (held)
            weld_note(job, "skipped %s, which the output already holds", input->path);
        else
            job->inputs->pdata[kept++] = input;
    }
    g_ptr_array_set_size(job->inputs, (gint)kept);
    return true;
}

/* Replacing an output that a glob has caught must lose nothing. */
static bool came_from_the_inputs(const struct weld_job *job)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < job->inputs->len; i++)
        g_hash_table_insert(listed, (char *)weld_job_input(job, i)->identity->name,
                            weld_job_input(job, i)->identity);
    const GArray *records = job->provenance->history.records;
    for (guint i = 0; i < records->len; i++)
        for (size_t k = 0; k < g_array_index(records, struct weld_record, i).input_count; k++) {
            const struct weld_identity *held =
                                           &g_array_index(records, struct weld_record, i).inputs[k],
                                       *now = g_hash_table_lookup(listed, held->name);
            if (!now || weld_contents_compare(held, now) == WELD_DIFFERENT)
                return false;
        }
    return weld_provenance_tells_all(job);
}

bool weld_provenance_admit(struct weld_job *job, struct weld_error *err)
{
    const struct weld_options *options = job->options;
    struct weld_provenance *provenance = job->provenance = g_new0(struct weld_provenance, 1);
    provenance->selection = describe_selection(job);
    provenance->asides = g_array_new(false, false, sizeof(struct weld_aside));
    if (!job->old_output || options->verify_only || !(options->append || job->output_is_listed))
        return true;
    hid_t file = weld_files_get(job->files, job->old_output, err);
    if (file < 0)
        return false;
    if (!weld_history_load(&provenance->history, file, err)) {
        g_autofree char *cause = g_strdup(err->message);
        if (options->append && !options->allow_repeats)
            return weld_fail(err,
                             "%s: %s, so inputs that it holds cannot be told; use --allow-repeats",
                             options->output, cause);
        provenance->history.link = NULL;
        g_array_set_size(provenance->history.records, 0);
    }
    if (!identify(job, true, err))
        return false;
    if (options->append)
        return admit_all(job, err);
    return came_from_the_inputs(job) ||
           weld_fail(err,
                     "%s: the output is among the inputs, and holds data that the others do not; "
                     "to add to it, use --append",
                     options->output);
}

bool weld_provenance_tells_all(const struct weld_job *job)
{
    return weld_history_tells_all(&job->provenance->history);
}

size_t weld_provenance_input_count(const struct weld_job *job)
{
    const GArray *records = job->provenance->history.records;
    size_t count = 0;
    for (guint i = 0; records && i < records->len; i++)
        count += g_array_index(records, struct weld_record, i).input_count;
    return count;
}

void weld_provenance_set_aside(struct weld_job *job, const struct weld_input *input,
                               const char *path, const struct weld_attribute *attribute)
{
    if (job->team->rank == 0 && input != job->old_output)
        g_array_append_vals(
            job->provenance->asides,
            &(struct weld_aside){input->index - (job->old_output != NULL), path, *attribute}, 1);
}

void weld_provenance_keep_user_block(struct weld_job *job, const struct weld_input *input)
{
    weld_provenance_set_aside(job, input, NULL,
                              &(struct weld_attribute){.value = input->user_block});
}

bool weld_provenance_store(struct weld_job *job, struct weld_error *err)
{
    struct weld_provenance *provenance = job->provenance;
    const GArray *earlier = job->old_output ? provenance->history.records : NULL;
    guint first = job->old_output != NULL;
    struct weld_record record = {
        weld_job_names[job->options->job],
        job->options->command,
        provenance->selection,
        H5WELD_VERSION,
        time(NULL),
        earlier && earlier->len == 0,
        job->inputs->len - first,
        provenance->asides->len,
        weld_arena_new(&job->arena, struct weld_identity, job->inputs->len),
        (struct weld_aside *)provenance->asides->data};
    for (guint i = first; i < job->inputs->len; i++)
        record.inputs[i - first] = *weld_job_input(job, i)->identity;
    g_autoptr(GArray) records = earlier && !job->in_place
                                    ? g_array_copy((GArray *)earlier)
                                    : g_array_new(false, false, sizeof record);
    g_array_append_val(records, record);
    return weld_history_store(job->sink, job->in_place ? &provenance->history : NULL,
                              (struct weld_record *)records->data, records->len, err);
}
