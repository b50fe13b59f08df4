/* Checks, before anything is written, that pieces which must agree do. */
#include "client/assemble/assemble.h"
#include "client/plan/overlaps.h"
#include "client/plan/steps.h"
#include "proto/base/activity.h"

struct check {
    struct weld_output *output;
    struct weld_overlap_pair pair;
    size_t input, serial;
};

struct checker {
    struct weld_job *job;
    struct weld_assembler *assembler;
    GArray *checks;
    GString *found;
};

/* A tile that is appended fills a hole in the old output. */
static bool fills_holes(const struct weld_job *job, const struct weld_output *output,
                        const struct weld_piece *piece)
{
    return job->options->job == WELD_TILE && piece->origin &&
           piece->origin->input == job->old_output && output->has_holes;
}

static bool run_check(void *context, size_t task, struct weld_error *err)
{
    struct checker *checker = context;
    const struct check *check = &g_array_index(checker->checks, struct check, task);
    const struct weld_piece *earlier = weld_output_piece(check->output, check->pair.earlier);
    g_autofree char *difference = NULL;
    if (!weld_assembler_compare(checker->assembler, check->output, earlier,
                                weld_output_piece(check->output, check->pair.later),
                                fills_holes(checker->job, check->output, earlier), &difference,
                                err))
        return false;
    if (difference) {
        weld_put_uint(checker->found, task);
        weld_put_text(checker->found, difference);
    }
    return true;
}

static gint by_input(gconstpointer a, gconstpointer b)
{
    const struct check *left = a, *right = b;
    return left->input != right->input ? weld_compare_numbers(&left->input, &right->input)
                                       : weld_compare_numbers(&left->serial, &right->serial);
}

static void report(struct checker *checker, const GPtrArray *posts)
{
    g_autofree const char **differences = g_new0(const char *, checker->checks->len);
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < posts->len; i++)
        for (struct weld_cursor in = weld_cursor_on(weld_bytes_in(posts->pdata[i]));
             weld_cursor_more(&in);) {
            size_t task = weld_get_uint(&in);
            differences[task] = weld_get_text(&in);
        }
    for (guint i = 0; i < checker->checks->len; i++) {
        const struct check *check = &g_array_index(checker->checks, struct check, i);
        if (differences[i] && g_hash_table_add(reported, check->output))
            weld_conflict(
                checker->job, "%s differs between %s and %s: %s; %s", check->output->path,
                weld_output_piece(check->output, check->pair.earlier)->origin->input->path,
                weld_output_piece(check->output, check->pair.later)->origin->input->path,
                differences[i], check->output->remedy);
    }
}

/* Pieces that repeat an earlier one's box add nothing. */
static void simplify(const struct weld_job *job, struct weld_output *output, const GArray *pairs)
{
    bool appended =
        output->pieces->len > 0 && fills_holes(job, output, weld_output_piece(output, 0));
    g_autofree bool *repeats = g_new0(bool, output->pieces->len + 1);
    output->combine = appended ? WELD_COMBINE_LAST : WELD_COMBINE_FIRST;
    output->disjoint = true;
    for (guint i = 0; i < pairs->len; i++) {
        const struct weld_overlap_pair *pair = &g_array_index(pairs, struct weld_overlap_pair, i);
        repeats[pair->later] = pair->same_box && !(appended && pair->earlier == 0);
        output->disjoint &= repeats[pair->later];
    }
    guint kept = 0;
    for (guint i = 0; i < output->pieces->len; i++)
        if (!repeats[i] && (i == 0 || weld_element_count(output->dataset.rank,
                                                         weld_output_piece(output, i)->count) > 0))
            *weld_output_piece(output, kept++) = *weld_output_piece(output, i);
    g_array_set_size(output->pieces, kept);
}

bool weld_plan_check_agreement(struct weld_job *job, struct weld_error *err)
{
    g_autoptr(GArray) checks = g_array_new(false, false, sizeof(struct check));
    g_autoptr(GHashTable) overlaps =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    WELD_EACH_NODE(node, job->root) {
        if (!node->output || node->output->combine != WELD_COMBINE_AGREE)
            continue;
        GArray *pairs = weld_output_overlaps(node->output);
        g_hash_table_insert(overlaps, node->output, pairs);
        for (guint i = 0; i < pairs->len; i++) {
            struct check check = {node->output, g_array_index(pairs, struct weld_overlap_pair, i),
                                  .serial = checks->len};
            check.input = weld_output_piece(node->output, check.pair.later)->origin->input->index;
            g_array_append_val(checks, check);
        }
    }
    if (checks->len > 0) {
        g_array_sort(checks, by_input);
        g_autoptr(GString) found = g_string_new(NULL);
        struct checker checker = {
            job, weld_assembler_open(job->team, job->files, job->options->tolerance), checks,
            found};
        bool ok = weld_team_run(job->team, checks->len, run_check, &checker, err);
        weld_assembler_close(checker.assembler);
        weld_activity_on(NULL);
        g_autoptr(GPtrArray) posts =
            ok ? weld_team_share(job->team, weld_bytes_of(found), err) : NULL;
        if (!posts)
            return false;
        report(&checker, posts);
    }
    WELD_EACH_NODE(node, job->root)
        if (g_hash_table_contains(overlaps, node->output))
            simplify(job, node->output, g_hash_table_lookup(overlaps, node->output));
    return true;
}
