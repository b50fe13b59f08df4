/* What a finished job has to tell the user. */
#include "client/outcome.h"

static void clear_recoded(void *data)
{
    g_free(((struct weld_recoded *)data)->path);
    g_free(((struct weld_recoded *)data)->reason);
}

void weld_outcome_init(struct weld_outcome *outcome)
{
    *outcome =
        (struct weld_outcome){.notes = g_ptr_array_new_with_free_func(g_free),
                              .noted = g_hash_table_new(g_str_hash, g_str_equal),
                              .recoded = g_array_new(false, false, sizeof(struct weld_recoded)),
                              .plan = g_string_new(NULL)};
    g_array_set_clear_func(outcome->recoded, clear_recoded);
}

void weld_outcome_fini(struct weld_outcome *outcome)
{
    g_hash_table_unref(outcome->noted);
    g_ptr_array_unref(outcome->notes);
    g_array_unref(outcome->recoded);
    g_string_free(outcome->plan, true);
    g_free(outcome->refusal);
}

void weld_outcome_add_note(struct weld_outcome *outcome, char *note)
{
    if (g_hash_table_contains(outcome->noted, note)) {
        g_free(note);
        return;
    }
    g_hash_table_add(outcome->noted, note);
    g_ptr_array_add(outcome->notes, note);
}

void weld_outcome_add_recoded(struct weld_outcome *outcome, const char *path, const char *reason)
{
    g_array_append_vals(outcome->recoded, &(struct weld_recoded){g_strdup(path), g_strdup(reason)},
                        1);
}

void weld_put_outcome(GString *out, const struct weld_outcome *outcome)
{
    weld_put_uints(out,
                   (hsize_t[]){outcome->inputs, outcome->output_bytes, outcome->unchanged,
                               outcome->notes->len},
                   4);
    for (guint i = 0; i < outcome->notes->len; i++)
        weld_put_text(out, outcome->notes->pdata[i]);
    weld_put_uint(out, outcome->recoded->len);
    for (guint i = 0; i < outcome->recoded->len; i++) {
        weld_put_text(out, g_array_index(outcome->recoded, struct weld_recoded, i).path);
        weld_put_text(out, g_array_index(outcome->recoded, struct weld_recoded, i).reason);
    }
    weld_put_text(out, outcome->plan->str);
    weld_put_text(out, outcome->refusal);
}

void weld_get_outcome(struct weld_cursor *in, struct weld_outcome *outcome)
{
    outcome->inputs = weld_get_uint(in);
    outcome->output_bytes |= weld_get_uint(in);
    outcome->unchanged = weld_get_uint(in);
    for (size_t left = weld_get_count(in); left > 0; left--)
        weld_outcome_add_note(outcome, g_strdup(weld_get_text(in)));
    for (size_t left = weld_get_count(in); left > 0; left--) {
        const char *path = weld_get_text(in);
        weld_outcome_add_recoded(outcome, path, weld_get_text(in));
    }
    g_string_append(outcome->plan, weld_get_text(in));
    const char *refusal = weld_get_text_or_null(in);
    if (!outcome->refusal)
        outcome->refusal = g_strdup(refusal);
}
