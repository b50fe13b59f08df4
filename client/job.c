/* One job, from the claim on its output to the commit. */
#include "client/execute/execute.h"
#include "client/input/list.h"
#include "client/plan/steps.h"
#include "client/provenance/provenance.h"
#include "client/verify/verify.h"
#include "proto/base/activity.h"

const char *const weld_job_names[] = {"merge", "concat", "stack", "tile", "sum", "pack", NULL};

void weld_conflict(struct weld_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (job->conflicts->len > 0 &&
        g_str_equal(line, job->conflicts->pdata[job->conflicts->len - 1]))
        g_free(line);
    else
        g_ptr_array_add(job->conflicts, line);
}

void weld_note(struct weld_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    weld_outcome_add_note(&job->outcome, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* The leader sends MESSAGE, and every reader gets the reply. */
static bool ask_for_all(struct weld_job *job, struct weld_message message, GString *reply,
                        struct weld_error *err)
{
    if (job->team->rank == 0 && !job->sink->apply(job->sink, &message, reply, err))
        return false;
    g_autoptr(GPtrArray) posts = weld_team_share(job->team, weld_bytes_of(reply), err);
    if (posts)
        weld_put_raw(g_string_truncate(reply, 0), weld_bytes_in(posts->pdata[0]));
    return posts != NULL;
}

static struct weld_input *output_as_input(struct weld_job *job, uint64_t size_bytes, bool sealed)
{
    struct weld_input input = {.path = job->options->output,
                               .nest = "",
                               .size_bytes = size_bytes,
                               .through = job->sink,
                               .sealed = sealed};
    return weld_arena_copy(&job->arena, &input, sizeof input);
}

static bool claim_output(struct weld_job *job, struct weld_error *err)
{
    const struct weld_options *options = job->options;
    g_autoptr(GString) reply = g_string_new(NULL);
    uint64_t flags = (options->force ? WELD_FORCE : 0) | (options->append ? WELD_APPEND : 0) |
                     (options->dry_run || options->verify_only ? WELD_LOOK : 0);
    weld_team_state(job->team, "opening");
    if (!ask_for_all(job, (struct weld_message){WELD_OPEN, flags, .name = options->output}, reply,
                     err))
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
    weld_get_opened(&in, &job->opened);
    if (options->verify_only && !job->opened.exists)
        return weld_fail(err, "%s: there is no such file to verify", options->output);
    if (options->dry_run && job->opened.exists && !options->force && !options->append)
        weld_conflict(job, "%s: exists; replace it with --force, or add to it with --append",
                      options->output);
    job->old_output =
        job->opened.exists ? output_as_input(job, job->opened.size_bytes, false) : NULL;
    /* `touch` and mktemp leave an empty file, which holds nothing to keep. */
    if (job->opened.size_bytes == 0)
        job->old_output = NULL;
    if (!weld_provenance_admit(job, err))
        return false;
    job->outcome.unchanged = job->inputs->len == 0;
    if (job->old_output && options->append && !options->verify_only)
        g_ptr_array_insert(job->inputs, 0, job->old_output);
    else
        job->old_output = NULL;
    for (guint i = 0; i < job->inputs->len; i++) {
        weld_job_input(job, i)->index = i;
        job->team->counters.bytes_total +=
            weld_job_input(job, i) == job->old_output ? 0 : weld_job_input(job, i)->size_bytes;
    }
    return true;
}

/* The input whose user block the output gets, or NULL. The others go with the provenance. */
static const struct weld_input *settle_user_blocks(struct weld_job *job)
{
    const struct weld_input *first = weld_job_input(job, 0),
                            *chosen = !*first->nest && first->user_block_bytes ? first : NULL;
    for (guint i = 0; i < job->inputs->len; i++) {
        const struct weld_input *input = weld_job_input(job, i);
        if (input->user_block.size > 0 &&
            !(chosen && weld_bytes_equal(chosen->user_block, input->user_block))) {
            weld_provenance_keep_user_block(job, input);
            weld_note(
                job,
                "user blocks that the output does not begin with are kept with the provenance");
        }
    }
    return chosen;
}

static bool start(struct weld_job *job, struct weld_error *err)
{
    const struct weld_options *options = job->options;
    const struct weld_input *block = settle_user_blocks(job);
    g_autoptr(GString) format = g_string_new(NULL), reply = g_string_new(NULL);
    struct weld_format chosen = weld_plan_format(job);
    chosen.user_block_bytes = block ? block->user_block_bytes : 0;
    weld_put_format(format, &chosen);
    /* What is recoded to other filters may need far less room than it had. */
    struct weld_message message = {WELD_START, job->in_place ? WELD_IN_PLACE : 0,
                                   .number = options->compress ? 0 : weld_plan_bytes(job),
                                   .payload = weld_bytes_of(format)};
    if (!ask_for_all(job, message, reply, err) ||
        (job->team->rank > 0 && !weld_send(job->sink, &message, err)))
        return false;
    return job->team->rank > 0 || job->in_place || !block ||
           weld_send(job->sink,
                     &(struct weld_message){WELD_USER_BLOCK, .payload = block->user_block}, err);
}

/* Sends a message whose reply is a writer's counters. */
static bool send_counted(struct weld_job *job, enum weld_kind kind, struct weld_error *err)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    struct weld_counters counters;
    if (!job->sink->apply(job->sink, &(struct weld_message){.kind = kind}, reply, err))
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
    weld_get_counters(&in, &counters);
    weld_counters_add(&job->team->counters, &counters);
    return true;
}

static bool write_output(struct weld_job *job, struct weld_error *err)
{
    bool leads = job->team->rank == 0;
    struct weld_copier copier;
    weld_copier_init(&copier, job);
    weld_team_state(job->team, "copying");
    bool ok = start(job, err) && weld_execute_tasks(&copier, err);
    weld_activity_on(NULL);
    weld_team_state(job->team, "finishing");
    /* Inputs are hashed while the disk catches up. */
    ok = ok && (leads || send_counted(job, WELD_FINISH, err)) &&
         weld_provenance_identify(job, err) && weld_execute_join(&copier, err) &&
         (!leads || weld_provenance_store(job, err));
    weld_copier_fini(&copier);
    weld_activity_on(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);
    struct weld_message seal = {.kind = WELD_SEAL};
    if (!ok || !(job->options->verify ? ask_for_all(job, seal, reply, err)
                                      : !leads || job->sink->apply(job->sink, &seal, reply, err)))
        return false;
    struct weld_cursor in = weld_cursor_on(weld_bytes_of(reply));
    job->outcome.output_bytes = weld_get_uint(&in);
    return !job->options->verify ||
           weld_verify(job, output_as_input(job, job->outcome.output_bytes, true), err);
}

/* Sets *WROTE if there is a result to commit. */
static bool run(struct weld_job *job, bool *wrote, struct weld_error *err)
{
    const struct weld_options *options = job->options;
    if (!claim_output(job, err))
        return false;
    if (job->outcome.unchanged)
        return true;
    if (!weld_plan(job, err))
        return false;
    job->outcome.inputs = job->inputs->len - (job->old_output != NULL);
    if (options->dry_run) {
        if (job->team->rank == 0)
            weld_plan_describe(job);
        job->outcome.refusal =
            weld_job_has_conflicts(job) ? g_strdup(job->conflicts->pdata[0]) : NULL;
        return true;
    }
    if (job->conflicts->len > 1)
        return weld_fail(err, "%s (and %u more conflicts; --dry-run lists them)",
                         (char *)job->conflicts->pdata[0], job->conflicts->len - 1);
    if (job->conflicts->len > 0)
        return weld_fail(err, "%s", (char *)job->conflicts->pdata[0]);
    if (options->verify_only)
        return weld_verify(job, output_as_input(job, job->opened.size_bytes, false), err);
    return *wrote = write_output(job, err);
}

/* The leader gathers all readers' figures and notes, and commits. */
static bool conclude(struct weld_job *job, bool wrote, uint64_t started_ns, GString *result,
                     struct weld_error *err)
{
    struct weld_team *team = job->team;
    g_autoptr(GString) mine = g_string_new(NULL);
    weld_activity_on(NULL);
    team->counters.reader_ns = weld_now_ns() - started_ns;
    if (team->rank > 0) {
        weld_put_counters(mine, &team->counters);
        weld_put_outcome(mine, &job->outcome);
    }
    g_autoptr(GPtrArray) posts = weld_team_gather(team, weld_bytes_of(mine), err);
    if (!posts || team->rank > 0)
        return posts != NULL;
    weld_team_state(team, "committing");
    if (wrote && !(weld_team_hold_signals(team, err) && send_counted(job, WELD_COMMIT, err)))
        return false;
    for (guint i = 1; i < posts->len; i++) {
        struct weld_cursor in = weld_cursor_on(weld_bytes_in(posts->pdata[i]));
        struct weld_counters counters;
        weld_get_counters(&in, &counters);
        weld_counters_add(&team->counters, &counters);
        weld_get_outcome(&in, &job->outcome);
    }
    weld_put_counters(result, &team->counters);
    weld_put_outcome(result, &job->outcome);
    return true;
}

bool weld_job_run(const struct weld_options *options, struct weld_bytes brief,
                  struct weld_team *team, struct weld_sink *sink, GString *result,
                  struct weld_error *err)
{
    /* Its memory and its open inputs go with the process, which is far quicker than releasing each.
     */
    static struct weld_job job;
    uint64_t started_ns = weld_now_ns();
    bool wrote = false;
    job = (struct weld_job){.options = options,
                            .team = team,
                            .sink = sink,
                            .files = weld_files_open(&team->counters, team->buffer_bytes / 2),
                            .inputs = g_ptr_array_new(),
                            .objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            .removed = g_ptr_array_new(),
                            .conflicts = g_ptr_array_new_with_free_func(g_free)};
    weld_outcome_init(&job.outcome);
    weld_list_unpack(&job, brief);
    return run(&job, &wrote, err) && conclude(&job, wrote, started_ns, result, err);
}
