/* What an input's attributes say that its stored values mean. */
#include "client/jobs/meaning.h"
#include "client/jobs/rules.h"
#include "client/values/common_type.h"
#include "client/values/units.h"
#include <math.h>

bool weld_gives_meaning(const char *name)
{
    static const char *const names[] = {"units",      "calendar",      "scale_factor", "add_offset",
                                        "_FillValue", "missing_value", "_Unsigned",    NULL};
    return g_strv_contains(names, name) || g_str_has_prefix(name, "valid_") ||
           g_str_has_prefix(name, "flag_");
}

long double weld_default_fill(const struct weld_type *type)
{
    if (type->class == H5T_FLOAT)
        return 9.9692099683868690e+36;
    long double span = ldexpl(1, 8 * (int)MIN(type->size, 8));
    return (weld_type_is_signed(type) ? 1 - span / 2 : span - 1) + (type->size < 8 ? 0
                                                                    : weld_type_is_signed(type)
                                                                        ? 1
                                                                        : -1);
}

struct reader {
    struct weld_job *job;
    const struct weld_node *node;
    struct weld_meaning *meaning;
};

static const struct weld_attribute *attribute_of(const struct reader *reader, const char *name)
{
    const struct weld_attribute *attribute = weld_origin_attribute(reader->meaning->origin, name);
    return attribute && !weld_rule_for(reader->job->options, reader->node->path, name) ? attribute
                                                                                       : NULL;
}

static const char *text_of(const struct reader *reader, const char *name)
{
    const struct weld_attribute *attribute = attribute_of(reader, name);
    const struct weld_node *owner = reader->node->bounds_of;
    if (!attribute && owner && !weld_rule_for(reader->job->options, owner->path, name))
        attribute =
            weld_origin_attribute(weld_node_origin(owner, reader->meaning->origin->input), name);
    g_autofree char *text = weld_attribute_text(attribute);
    return text ? weld_arena_text(&reader->job->arena, text) : NULL;
}

/* As stored values: rounded to their type, and wrapped if they are unsigned. */
static size_t stored_numbers(const struct reader *reader, const char *name, long double *out,
                             size_t most)
{
    const struct weld_attribute *attribute = attribute_of(reader, name);
    const struct weld_conversion *reading = &reader->meaning->reading;
    const struct weld_type *type = reader->meaning->type;
    size_t count = weld_attribute_numbers(attribute, H5T_NATIVE_LDOUBLE, out, most);
    for (size_t i = 0; i < MIN(count, most); i++)
        if (type->class == H5T_FLOAT)
            out[i] = type->size == sizeof(float) ? (float)out[i] : out[i];
        else if (reading->unpacks && attribute->type->class == H5T_FLOAT &&
                 g_str_has_prefix(name, "valid_"))
            out[i] = roundl((out[i] - reading->offset) / reading->scale);
        else if (reading->as_unsigned && out[i] < 0)
            out[i] += ldexpl(1, 8 * (int)type->size);
    return MIN(count, most);
}

static void read_packing(const struct reader *reader)
{
    struct weld_conversion *reading = &reader->meaning->reading;
    const struct weld_type *type = reader->meaning->type;
    const struct weld_attribute *scale = attribute_of(reader, "scale_factor"),
                                *offset = attribute_of(reader, "add_offset");
    g_autofree char *is_unsigned = weld_attribute_text(attribute_of(reader, "_Unsigned"));
    reading->as_unsigned = is_unsigned && g_ascii_strcasecmp(is_unsigned, "true") == 0 &&
                           type->class == H5T_INTEGER && weld_type_is_signed(type);
    if (reading->as_unsigned)
        reader->meaning->type = weld_integer_type(type->size, false);
    weld_attribute_numbers(scale, H5T_NATIVE_DOUBLE, &reading->scale, 1);
    weld_attribute_numbers(offset, H5T_NATIVE_DOUBLE, &reading->offset, 1);
    reading->unpacks = reading->scale != 1 || reading->offset != 0;
    reading->in_single_precision =
        reading->unpacks && (type->size <= 2 || (type->class == H5T_FLOAT && type->size == 4)) &&
        (!scale || (scale->type->class == H5T_FLOAT && scale->type->size == 4)) &&
        (!offset || (offset->type->class == H5T_FLOAT && offset->type->size == 4));
}

static void read_missing(const struct reader *reader)
{
    struct weld_meaning *meaning = reader->meaning;
    struct weld_conversion *reading = &meaning->reading;
    int count = (int)stored_numbers(reader, "_FillValue", reading->missing, 1);
    meaning->by_default = !weld_origin_attribute(meaning->origin, "_FillValue") &&
                          meaning->origin->input->netcdf && meaning->type->size > 1 &&
                          !reading->as_unsigned;
    if (meaning->by_default)
        reading->missing[count++] = weld_default_fill(meaning->type);
    reading->missing_count =
        count + (int)stored_numbers(reader, "missing_value", reading->missing + count,
                                    WELD_MOST_MISSING_VALUES - 1);
    long double range[2] = {-INFINITY, INFINITY};
    reading->has_range = stored_numbers(reader, "valid_range", range, 2) +
                             stored_numbers(reader, "valid_min", range, 1) +
                             stored_numbers(reader, "valid_max", range + 1, 1) >
                         0;
    reading->lowest = MIN(range[0], range[1]);
    reading->highest = MAX(range[0], range[1]);
}

void weld_meaning_read(struct weld_job *job, const struct weld_node *node,
                       const struct weld_origin *origin, struct weld_meaning *meaning)
{
    *meaning =
        (struct weld_meaning){.origin = origin, .type = origin->dataset->type, .reading.scale = 1};
    struct reader reader = {job, node, meaning};
    meaning->units = text_of(&reader, "units");
    meaning->calendar = text_of(&reader, "calendar");
    if (weld_type_is_number(meaning->type)) {
        read_packing(&reader);
        read_missing(&reader);
    }
}

bool weld_meanings_shared(const struct weld_node *node, const struct weld_origin *a,
                          const struct weld_origin *b)
{
    const struct weld_origin *owners[] = {weld_node_origin(node->bounds_of, a->input),
                                          weld_node_origin(node->bounds_of, b->input)};
    return a->attributes == b->attributes && a->dataset->type == b->dataset->type &&
           a->input->netcdf == b->input->netcdf &&
           (owners[0] && owners[1] ? owners[0]->attributes == owners[1]->attributes
                                   : owners[0] == owners[1]);
}

bool weld_meaning_align(struct weld_job *job, const struct weld_node *node,
                        const struct weld_meaning *first, struct weld_meaning *meaning)
{
    bool same_calendar = weld_calendars_equal(first->calendar, meaning->calendar);
    if (same_calendar &&
        weld_units_shift(meaning->units, first->units, first->calendar, &meaning->reading.shift) &&
        (meaning->reading.shift == 0 || weld_type_is_number(meaning->type)))
        return true;
    const char *name = same_calendar ? "units" : "calendar";
    const char *own = same_calendar ? meaning->units : meaning->calendar,
               *other = same_calendar ? first->units : first->calendar;
    weld_conflict(
        job,
        "%s: %s has %s \"%s\", but %s has \"%s\"; if they mean the same, use --rule '%s@%s=first'",
        meaning->origin->input->path, node->path, name, own ? own : "", first->origin->input->path,
        other ? other : "", node->path, name);
    return false;
}

GPtrArray *weld_plain_values(struct weld_job *job, const struct weld_node *node)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct weld_meaning first, meaning;
    WELD_EACH_ORIGIN(origin, node) {
        if (origin == node->origins || !weld_meanings_shared(node, origin - 1, origin)) {
            weld_meaning_read(job, node, origin, &meaning);
            first = origin == node->origins ? meaning : first;
            weld_meaning_align(job, node, &first, &meaning);
        }
        size_t count = weld_type_is_number(meaning.type)
                           ? weld_element_count(origin->dataset->rank, origin->dataset->dims)
                           : 0;
        GArray *values =
            g_array_set_size(g_array_sized_new(false, true, sizeof(long double), count + 1), count);
        g_autofree uint8_t *missing = g_malloc0(count + 1);
        struct weld_error ignored;
        weld_convert(&meaning.reading, origin->dataset->type, origin->value.data,
                     weld_type_known(H5T_NATIVE_LDOUBLE), values->data, count, missing, &job->arena,
                     &ignored);
        for (size_t i = 0; i < count; i++)
            if (missing[i])
                g_array_index(values, long double, i) = NAN;
        g_ptr_array_add(all, values);
    }
    return all;
}
