/* The values that options take. What they allocate lasts as long as the process. */
#include "cli/values.h"
#include "client/values/common_type.h"
#include "proto/codec/codec.h"
#include <math.h>

bool weld_parse_flag(const char *text [[maybe_unused]], void *field,
                     struct weld_error *err [[maybe_unused]])
{
    return *(bool *)field = true;
}

bool weld_parse_text(const char *text, void *field, struct weld_error *err)
{
    *(const char **)field = text;
    return *text || weld_fail_usage(err, "a name");
}

bool weld_parse_another(const char *text, void *field, struct weld_error *err)
{
    g_ptr_array_add(*(GPtrArray **)field, (char *)text);
    return *text || weld_fail_usage(err, "a pattern");
}

bool weld_parse_names(const char *text, void *field, struct weld_error *err)
{
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    for (char **name = names; *name; name++)
        if (**name)
            g_ptr_array_add(*(GPtrArray **)field, g_strdup(*name));
    return (*(GPtrArray **)field)->len > 0 || weld_fail_usage(err, "names, such as a,b");
}

bool weld_parse_count(const char *text, void *field, struct weld_error *err)
{
    guint64 count;
    if (!g_ascii_string_to_unsigned(text, 10, 1, WELD_MAX_PROCESSES, &count, NULL))
        return weld_fail_usage(err, "a number from 1 to %d", WELD_MAX_PROCESSES);
    *(int *)field = (int)count;
    return true;
}

bool weld_parse_size(const char *text, void *field, struct weld_error *err)
{
    static const char units[] = "KMGT";
    char *end;
    double size = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    size = ldexp(size, unit ? 10 * (int)(unit - units + 1) : 0);
    end += unit != NULL;
    if (!g_ascii_isdigit(*text) || !(size >= 1 && size < 0x1p50) ||
        (*end && g_ascii_strcasecmp(end, "B") != 0 && g_ascii_strcasecmp(end, "iB") != 0))
        return weld_fail_usage(err, "a size, such as 4096, 64K, 256M or 2G");
    *(uint64_t *)field = (uint64_t)size;
    return true;
}

bool weld_parse_align(const char *text, void *field, struct weld_error *err)
{
    return weld_parse_size(text, field, err) && (*(uint64_t *)field <= WELD_MAX_ALIGN_BYTES ||
                                                 weld_fail_usage(err, "a size of at most 1G"));
}

bool weld_parse_axis(const char *text, void *field, struct weld_error *err)
{
    struct weld_options *options = field;
    gint64 axis;
    if (!g_ascii_string_to_signed(text, 10, -WELD_MAX_RANK, WELD_MAX_RANK - 1, &axis, NULL))
        return weld_fail_usage(
            err, "the number of an axis, from 0 (a dimension's name goes with --dim)");
    options->axis = (int)axis;
    return options->has_axis = true;
}

bool weld_parse_tolerance(const char *text, void *field, struct weld_error *err)
{
    char *end;
    double value = *(double *)field = g_ascii_strtod(text, &end);
    return (*text && !*end && value >= 0 && isfinite(value)) ||
           weld_fail_usage(err, "a relative difference, such as 1e-9");
}

static bool parse_numbers(const char *text, struct weld_numbers *numbers, guint64 least,
                          struct weld_error *err)
{
    g_auto(GStrv) words = g_strsplit_set(text, ",x", -1);
    bool ok = *text && g_strv_length(words) <= WELD_MAX_RANK;
    for (numbers->count = 0; ok && words[numbers->count]; numbers->count++) {
        guint64 value = 0;
        ok = g_ascii_string_to_unsigned(g_strstrip(words[numbers->count]), 10, least, INT64_MAX / 8,
                                        &value, NULL);
        numbers->values[numbers->count] = value;
    }
    return ok ||
           weld_fail_usage(err, "a whole number from %d for each axis, such as 4,2,2", (int)least);
}

bool weld_parse_lengths(const char *text, void *field, struct weld_error *err)
{
    return parse_numbers(text, field, 1, err);
}

bool weld_parse_widths(const char *text, void *field, struct weld_error *err)
{
    return parse_numbers(text, field, 0, err);
}

static bool parse_choice(const char *text, const char *choices, int *index, struct weld_error *err)
{
    g_auto(GStrv) words = g_strsplit(choices, ", ", -1);
    for (*index = 0; words[*index]; ++*index)
        if (g_str_equal(words[*index], text))
            return true;
    return weld_fail_usage(err, "one of %s", choices);
}

bool weld_parse_missing(const char *text, void *field, struct weld_error *err)
{
    return parse_choice(text, "refuse, fill, skip", field, err);
}

bool weld_parse_overlap(const char *text, void *field, struct weld_error *err)
{
    return parse_choice(text, "refuse, first, last, keep", field, err);
}

bool weld_parse_grid_order(const char *text, void *field, struct weld_error *err)
{
    int index;
    *(bool *)field = g_str_equal(text, "F");
    return parse_choice(text, "C, F", &index, err);
}

bool weld_parse_coordinate(const char *text, void *field, struct weld_error *err)
{
    *(const char **)field = text + (*text == '@');
    return (text[0] == '@' && text[1] && !strchr(text, '/')) ||
           weld_fail_usage(err, "@ and the name of a root attribute");
}

bool weld_parse_compress(const char *text, void *field, struct weld_error *err)
{
    *(const char **)field = text;
    return weld_codec_parse(text, 1, err) ||
           weld_fail_usage(err, "none, gzip:0 to gzip:9, or zstd:1 to zstd:22");
}

bool weld_parse_type(const char *text, void *field, struct weld_error *err)
{
    *(const char **)field = text;
    weld_hdf5_start();
    return weld_type_named(text) ||
           weld_fail_usage(err, "int8 to int64, uint8 to uint64, float32 or float64");
}

bool weld_parse_rule(const char *text, void *field, struct weld_error *err)
{
    char *glob = g_strdup(text), *name = strrchr(glob, '=');
    if (!name || name == glob)
        return weld_fail_usage(err, "GLOB=RULE or GLOB@ATTRIBUTE=RULE");
    *name++ = '\0';
    char *attribute = strrchr(glob, '@'), *argument = strchr(name, ':');
    if (attribute)
        *attribute++ = '\0';
    if (argument)
        *argument++ = '\0';
    struct weld_rule rule = {.glob = glob, .attribute = attribute, .argument = argument};
    int kind;
    if (!parse_choice(name, "same, first, last, concat, stack, sum, mean, min, max, offset", &kind,
                      err))
        return false;
    rule.kind = kind;
    if (argument ? !*argument || (kind != WELD_RULE_MEAN && kind != WELD_RULE_OFFSET)
                 : kind == WELD_RULE_OFFSET)
        return weld_fail_usage(err, "a path after the rule only in mean:WEIGHTS and offset:PATH");
    rule.glob = *glob ? glob : "/";
    g_array_append_val(*(GArray **)field, rule);
    return true;
}

bool weld_parse_fill(const char *text, void *field, struct weld_error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return weld_fail_usage(err, "GLOB=VALUE");
    g_array_append_vals(*(GArray **)field,
                        &(struct weld_fill){g_strndup(text, equals - text), equals + 1}, 1);
    return true;
}

bool weld_parse_slice(const char *text, void *field, struct weld_error *err)
{
    const char *equals = strrchr(text, '=');
    g_auto(GStrv) words = g_strsplit(equals ? equals + 1 : "", ":", -1);
    gint64 numbers[3] = {0, 0, 1}, axis;
    guint count = g_strv_length(words);
    bool ok = equals > text && (count == 2 || count == 3);
    for (guint i = 0; ok && i < count; i++)
        ok = !*words[i] || g_ascii_string_to_signed(words[i], 10, -INT64_MAX / 4, INT64_MAX / 4,
                                                    &numbers[i], NULL);
    if (!ok || numbers[2] == 0)
        return weld_fail_usage(err, "AXIS=START:STOP or AXIS=START:STOP:STEP, such as time=0:12");
    const char *name = g_strndup(text, equals - text);
    bool numbered = g_ascii_string_to_signed(name, 10, -WELD_MAX_RANK, WELD_MAX_RANK, &axis, NULL);
    struct weld_slice slice = {text,
                               numbered ? NULL : name,
                               numbered ? (int)axis : 0,
                               *words[0],
                               *words[1],
                               numbers[0],
                               numbers[1],
                               numbers[2]};
    g_array_append_val(*(GArray **)field, slice);
    return true;
}
