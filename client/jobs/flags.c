/* CF's flags. */
#include "client/jobs/flags.h"
#include "client/jobs/rules.h"
#include "client/values/common_type.h"
#include "client/values/equal.h"

enum { MOST_FLAGS = 4096 };

struct vocabulary {
    const char *attribute; /* flag_values, or flag_masks of one bit each */
    GPtrArray *words;
    GArray *numbers; /* of int64_t */
    int64_t highest;
};

static bool agree_on(const struct weld_origin *a, const struct weld_origin *b, const char *name)
{
    const struct weld_attribute *left = weld_origin_attribute(a, name),
                                *right = weld_origin_attribute(b, name);
    return left && right ? weld_attributes_agree(left, right, 0) : left == right;
}

static int64_t number_for(struct vocabulary *vocabulary, const char *word, int64_t own, bool masks)
{
    guint at;
    if (g_ptr_array_find_with_equal_func(vocabulary->words, word, g_str_equal, &at))
        return g_array_index(vocabulary->numbers, int64_t, at);
    for (guint i = 0; i < vocabulary->numbers->len; i++)
        if (g_array_index(vocabulary->numbers, int64_t, i) == own)
            own = masks ? MIN(vocabulary->highest, INT64_MAX / 2) * 2 : vocabulary->highest + 1;
    vocabulary->highest = MAX(vocabulary->highest, own);
    g_ptr_array_add(vocabulary->words, g_strdup(word));
    g_array_append_val(vocabulary->numbers, own);
    return own;
}

static bool learn(struct weld_job *job, struct vocabulary *vocabulary, struct weld_meaning *meaning)
{
    bool masks = g_str_equal(vocabulary->attribute, "flag_masks"), changes = false;
    g_autofree char *text =
        weld_attribute_text(weld_origin_attribute(meaning->origin, "flag_meanings"));
    g_auto(GStrv) words =
        g_regex_split_simple("\\s+", text ? g_strstrip(text) : "", G_REGEX_RAW, 0);
    g_autofree int64_t *own = g_new(int64_t, MOST_FLAGS);
    size_t count = weld_origin_integers(meaning->origin, vocabulary->attribute, own, MOST_FLAGS);
    if (!text || count != g_strv_length(words) || count > MOST_FLAGS ||
        meaning->type->class != H5T_INTEGER ||
        weld_origin_attribute(meaning->origin, masks ? "flag_values" : "flag_masks"))
        return false;
    long double *map = weld_arena_new(&job->arena, long double, 2 * count);
    for (size_t i = 0; i < count; i++) {
        if (masks && (own[i] <= 0 || own[i] & (own[i] - 1)))
            return false;
        map[2 * i] = (long double)own[i];
        map[2 * i + 1] = (long double)number_for(vocabulary, words[i], own[i], masks);
        changes |= map[2 * i] != map[2 * i + 1];
    }
    meaning->reading.map = map;
    meaning->reading.map_count = changes ? count : 0;
    meaning->reading.maps_bits = masks;
    return true;
}

void weld_flags_reconcile(struct weld_job *job, struct weld_node *node,
                          struct weld_meaning *meanings, size_t count,
                          const struct weld_type **type)
{
    const struct weld_origin *first = meanings->origin, *other = NULL;
    for (size_t i = 1; i < count; i++)
        if (!agree_on(first, meanings[i].origin, "flag_values") ||
            !agree_on(first, meanings[i].origin, "flag_masks") ||
            !agree_on(first, meanings[i].origin, "flag_meanings"))
            other = meanings[i].origin;
    if (!other || weld_rule_for(job->options, node->path, "flag_meanings"))
        return;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
    struct vocabulary vocabulary = {weld_origin_attribute(first, "flag_masks") ? "flag_masks"
                                                                               : "flag_values",
                                    words, numbers, 0};
    for (size_t i = 0; i < count; i++)
        if (!learn(job, &vocabulary, &meanings[i])) {
            weld_conflict(job,
                          "%s: %s has other flag_* attributes than in %s, and they cannot be "
                          "matched; if they mean the same, use --rule '%s@flag_*=first'",
                          other->input->path, node->path, first->input->path, node->path);
            return;
        }
    while (!weld_number_bytes(&job->arena, *type, (long double)vocabulary.highest).size)
        *type = weld_integer_type(2 * (*type)->size, true);
    weld_node_set_attribute(node, weld_attribute_from_numbers(&job->arena, vocabulary.attribute,
                                                              *type, 1, (hsize_t[]){numbers->len},
                                                              H5T_NATIVE_INT64, numbers->data));
    g_ptr_array_add(words, NULL);
    g_autofree char *text = g_strjoinv(" ", (char **)words->pdata);
    weld_node_set_attribute(node, weld_attribute_from_text(&job->arena, "flag_meanings", text));
}
