/* Chooses one form (type, packing, fill value, epoch) that holds the values of all of a dataset's
 * pieces, and the conversion of each piece to it. */
#include "client/assemble/sources.h"
#include "client/jobs/flags.h"
#include "client/jobs/rules.h"
#include "client/values/common_type.h"
#include <math.h>

/* A fill value this large is no measurement in any input. */
#define UNPHYSICAL 1e19L

struct form {
    struct weld_job *job;
    struct weld_node *node;
    struct weld_output *output;
    struct weld_meaning *meanings, *end; /* one for each run of pieces that share it */
    bool arithmetic, unpacks, shifts, unsigns, marks;
    long double mark;
    const struct weld_type *type;
};

#define EACH_MEANING(meaning, form)                                                                \
    for (struct weld_meaning * (meaning) = (form)->meanings; (meaning) < (form)->end; (meaning)++)

static bool same_number(long double a, long double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static bool is_missing_in(const struct weld_meaning *meaning, long double value)
{
    for (int i = 0; i < meaning->reading.missing_count; i++)
        if (same_number(meaning->reading.missing[i], value))
            return true;
    return false;
}

/* Whether every value that is missing in A is missing in B. */
static bool missing_within(const struct weld_meaning *a, const struct weld_meaning *b)
{
    for (int i = 0; i < a->reading.missing_count; i++)
        if (!is_missing_in(b, a->reading.missing[i]))
            return false;
    return a->reading.lowest == b->reading.lowest && a->reading.highest == b->reading.highest;
}

static const struct weld_type *wide_integer(const struct weld_type *number)
{
    return number->class == H5T_FLOAT ? number : weld_integer_type(8, weld_type_is_signed(number));
}

static const struct weld_type *wide_number(const struct weld_type *number)
{
    return number->class == H5T_FLOAT ? weld_type_known(H5T_IEEE_F64LE) : wide_integer(number);
}

static const struct weld_type *any_float(const struct weld_type *number)
{
    return number->class == H5T_FLOAT ? number : weld_type_known(H5T_IEEE_F64LE);
}

static bool is_old(const struct form *form, const struct weld_meaning *meaning)
{
    return meaning->origin->input == form->job->old_output;
}

static void widen_for_arithmetic(struct form *form)
{
    const struct weld_options *options = form->job->options;
    const struct weld_type *old =
        is_old(form, form->meanings) && !form->unpacks ? form->meanings->type : NULL;
    if (options->type && weld_type_is_number(form->type) &&
        (form->output->combine != WELD_COMBINE_MEAN ||
         weld_type_named(options->type)->class == H5T_FLOAT))
        form->type = weld_type_named(options->type);
    else if (form->output->combine == WELD_COMBINE_MEAN)
        form->type = weld_type_with_numbers(form->type, any_float, false);
    else if (form->output->combine == WELD_COMBINE_ADD && old && old->class == form->type->class &&
             (weld_type_is_number(old) || old == form->type))
        form->type = old;
    else if (form->output->combine == WELD_COMBINE_ADD)
        form->type =
            weld_type_with_numbers(form->type, options->append ? wide_number : wide_integer, false);
}

static bool choose_type(struct form *form)
{
    const struct weld_meaning *first = form->meanings;
    bool differs = false, whole_shifts = true;
    EACH_MEANING(meaning, form) {
        const struct weld_conversion *reading = &meaning->reading;
        form->unpacks |= reading->unpacks && (form->arithmetic || form->shifts);
        form->unpacks |=
            reading->scale != first->reading.scale || reading->offset != first->reading.offset;
        differs |=
            meaning->type != first->type || reading->as_unsigned != first->reading.as_unsigned;
        whole_shifts &= reading->shift == roundl(reading->shift);
    }
    form->unsigns = differs || form->unpacks || form->shifts || form->arithmetic;
    EACH_MEANING(meaning, form) {
        const struct weld_type *type =
            form->unsigns ? meaning->type : meaning->origin->dataset->type;
        if (form->unpacks && meaning->reading.unpacks)
            type = weld_type_known(meaning->reading.in_single_precision ? H5T_IEEE_F32LE
                                                                        : H5T_IEEE_F64LE);
        if (meaning->reading.shift != 0 &&
            !(whole_shifts && type->class == H5T_INTEGER && type->size == 8))
            type = weld_type_known(H5T_IEEE_F64LE);
        const struct weld_type *common = form->type ? weld_common_type(form->type, type) : type;
        if (!common) {
            g_autofree char *own = weld_type_name(type), *other = weld_type_name(form->type);
            weld_conflict(form->job,
                          "%s: %s has the type %s, and %s has %s%s; no type holds both (see "
                          "--exclude, --fields and --rule)",
                          meaning->origin->input->path, form->node->path, own,
                          first->origin->input->path, g_str_equal(own, other) ? "another " : "",
                          other);
            return false;
        }
        form->type = common;
    }
    if (form->arithmetic)
        widen_for_arithmetic(form);
    return true;
}

static bool fits(struct form *form, const struct weld_type *type, long double value)
{
    struct weld_bytes bytes = weld_number_bytes(&form->job->arena, type, value);
    return bytes.size && same_number(weld_number_at(type, bytes.data), value);
}

static bool is_valid_nowhere(struct form *form, long double value)
{
    EACH_MEANING(meaning, form) {
        bool moved = form->unpacks || meaning->reading.shift != 0 || meaning->reading.map_count;
        bool remote = form->type->class == H5T_FLOAT && !(fabsl(value) < UNPHYSICAL);
        if (!remote &&
            (moved || (!is_missing_in(meaning, value) && fits(form, meaning->type, value))))
            return false;
    }
    return fits(form, form->type, value);
}

static const char *given_fill(const struct form *form)
{
    const GArray *fills = form->job->options->fills;
    for (guint i = fills->len; i-- > 0;)
        if (weld_glob_covers(g_array_index(fills, struct weld_fill, i).glob, form->node->path))
            return g_array_index(fills, struct weld_fill, i).value;
    return NULL;
}

static void choose_mark(struct form *form)
{
    bool any = false;
    EACH_MEANING(meaning, form) {
        any |= weld_conversion_has_missing(&meaning->reading);
        form->marks |=
            !missing_within(meaning, form->meanings) || !missing_within(form->meanings, meaning) ||
            (meaning->by_default && weld_default_fill(form->type) != meaning->reading.missing[0]);
    }
    if (!(form->marks = any && weld_type_is_number(form->type) &&
                        (form->marks || form->unpacks || form->arithmetic)))
        return;
    if (given_fill(form) && fits(form, form->type, form->mark = strtold(given_fill(form), NULL)))
        return;
    EACH_MEANING(meaning, form) {
        form->mark = meaning->reading.missing[0];
        bool declared = meaning->reading.missing_count > 0 && !meaning->by_default;
        if (declared && ((form->arithmetic && !form->unpacks) ? fits(form, form->type, form->mark)
                                                              : is_valid_nowhere(form, form->mark)))
            return;
    }
    if (form->type->size < (form->type->class == H5T_FLOAT ? 4 : 8) && !form->arithmetic &&
        !is_valid_nowhere(form, weld_default_fill(form->type)))
        form->type = form->type->class == H5T_FLOAT ? weld_type_known(H5T_IEEE_F32LE)
                                                    : weld_integer_type(2 * form->type->size, true);
    form->mark =
        fits(form, form->type, weld_default_fill(form->type)) ? weld_default_fill(form->type) : NAN;
    form->unsigns = true;
}

static const struct weld_conversion *conversion_of(struct form *form,
                                                   const struct weld_meaning *meaning)
{
    struct weld_conversion conversion = meaning->reading;
    conversion.as_unsigned &= form->unsigns;
    conversion.unpacks &= form->unpacks;
    conversion.mark = form->mark;
    bool marked_already = !conversion.has_range && !conversion.unpacks;
    for (int i = 0; i < conversion.missing_count; i++)
        marked_already &= same_number(conversion.missing[i], form->mark);
    conversion.marks =
        form->marks && !form->arithmetic && !(marked_already && conversion.missing_count > 0);
    if (!weld_conversion_changes(&conversion) &&
        !(form->arithmetic && weld_conversion_has_missing(&conversion)))
        return NULL;
    return weld_arena_copy(&form->job->arena, &conversion, sizeof conversion);
}

static const struct weld_attribute *declared(const struct form *form, const char *name)
{
    EACH_MEANING(meaning, form)
        if (weld_origin_attribute(meaning->origin, name))
            return weld_origin_attribute(meaning->origin, name);
    return NULL;
}

/* netCDF wants these in the variable's own type. */
static void restate(struct form *form, const char *name, bool must_exist)
{
    struct weld_arena *arena = &form->job->arena;
    const struct weld_attribute *old = declared(form, name);
    if (form->marks && (old || must_exist)) {
        weld_node_set_attribute(form->node, weld_attribute_from_live(arena, name, form->type,
                                                                     old && old->rank == 0 ? 0 : 1,
                                                                     (hsize_t[]){1},
                                                                     form->output->missing.data));
    } else if (old && old->type != form->type &&
               form->type != form->meanings->origin->dataset->type) {
        struct weld_error ignored;
        struct weld_conversion wrap = {.as_unsigned =
                                           form->unsigns && form->meanings->reading.as_unsigned};
        void *live = weld_arena_alloc(arena, weld_attribute_count(old) * form->type->size);
        if (weld_convert(&wrap, old->type, weld_attribute_live(old, arena), form->type, live,
                         weld_attribute_count(old), NULL, arena, &ignored))
            weld_node_set_attribute(
                form->node,
                weld_attribute_from_live(arena, name, form->type, old->rank, old->dims, live));
    }
}

static void update_attributes(struct form *form)
{
    static const char *const ranges[] = {"valid_range", "valid_min", "valid_max", "actual_range"};
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        if (declared(form, ranges[i]) &&
            (form->marks || form->unpacks || form->shifts || form->arithmetic))
            weld_node_drop_attribute(form->job, form->node, ranges[i]);
        else
            restate(&(struct form){form->job, form->node, .meanings = form->meanings,
                                   .end = form->end, .unsigns = form->unsigns, .type = form->type},
                    ranges[i], false);
    if (form->unpacks) {
        weld_node_drop_attribute(form->job, form->node, "scale_factor");
        weld_node_drop_attribute(form->job, form->node, "add_offset");
    }
    if (form->unsigns && declared(form, "_Unsigned"))
        weld_node_drop_attribute(form->job, form->node, "_Unsigned");
    restate(form, "_FillValue",
            !form->meanings->by_default || form->mark != weld_default_fill(form->type));
    restate(form, "missing_value", false);
}

static void set_fill(struct weld_dataset *dataset, struct weld_bytes fill)
{
    dataset->fill = fill;
    dataset->fill_state = fill.size ? H5D_FILL_VALUE_USER_DEFINED : H5D_FILL_VALUE_DEFAULT;
}

static void apply_given_fill(struct form *form, const char *text)
{
    struct weld_arena *arena = &form->job->arena;
    struct weld_error ignored;
    char *end;
    long double number = strtold(text, &end);
    struct weld_bytes fill =
        *text && !*end ? weld_number_bytes(arena, form->type, number) : (struct weld_bytes){0};
    void *string = weld_arena_alloc(arena, form->type->size);
    const struct weld_attribute *as_text = weld_attribute_from_text(arena, "", text);
    if (form->type->class == H5T_STRING &&
        weld_convert(NULL, as_text->type, as_text->value.data, form->type, string, 1, NULL, arena,
                     &ignored))
        fill = weld_values_kept(arena, form->type, string, 1);
    if (fill.size)
        set_fill(&form->output->dataset, fill);
    else if (form->output->has_holes)
        weld_conflict(form->job, "%s: %s cannot hold the --fill value %s",
                      form->meanings->origin->input->path, form->node->path, text);
}

static void choose_fill(struct form *form, const struct weld_conversion *first_conversion)
{
    struct weld_arena *arena = &form->job->arena;
    struct weld_dataset *dataset = &form->output->dataset;
    const struct weld_dataset *first = form->meanings->origin->dataset;
    const struct weld_conversion *reading = &form->meanings->reading;
    bool stays = is_old(form, form->meanings) && first->type == form->type &&
                 !weld_conversion_changes(first_conversion);
    void *fill = weld_fill_value(first, arena),
         *converted = weld_arena_alloc(arena, form->type->size);
    struct weld_error ignored;
    dataset->fill = first->fill;
    dataset->fill_state = first->fill_state;
    if (form->marks && !stays)
        set_fill(dataset, form->output->missing);
    else if (form->arithmetic && !stays)
        set_fill(dataset, (struct weld_bytes){0});
    else if (form->output->has_holes && reading->missing_count > 0 && !stays &&
             !reading->as_unsigned)
        set_fill(dataset, weld_number_bytes(arena, form->type, reading->missing[0]));
    else if (fill && (first->type != form->type || first_conversion))
        set_fill(dataset, stays ? first->fill
                          : weld_convert(first_conversion, first->type, fill, form->type, converted,
                                         1, NULL, arena, &ignored)
                              ? weld_values_kept(arena, form->type, converted, 1)
                              : (struct weld_bytes){0});
    if (given_fill(form))
        apply_given_fill(form, given_fill(form));
    /* What is not stored must read as fill. */
    if (dataset->fill_state == H5D_FILL_VALUE_UNDEFINED &&
        (form->output->has_holes || form->output->pieces->len > 1) && !stays)
        set_fill(dataset, (struct weld_bytes){0});
    if (dataset->fill_time == H5D_FILL_TIME_NEVER &&
        (form->output->has_holes || !weld_type_is_plain(form->type)))
        dataset->fill_time = H5D_FILL_TIME_IFSET;
}

void weld_reconcile(struct weld_job *job, struct weld_node *node)
{
    struct weld_output *output = node->output;
    bool arithmetic = weld_combine_is_arithmetic(output->combine);
    if (output->pieces->len == 0 || (output->pieces->len == 1 && !arithmetic &&
                                     !output->has_holes && job->options->fills->len == 0))
        return;
    g_autoptr(GArray) meanings = g_array_new(false, false, sizeof(struct weld_meaning));
    g_autofree guint *meaning_of_piece = g_new(guint, output->pieces->len);
    struct form form = {job, node, output, .arithmetic = arithmetic};
    for (guint i = 0; i < output->pieces->len; i++) {
        const struct weld_origin *origin = weld_output_piece(output, i)->origin;
        if (i == 0 ||
            !weld_meanings_shared(node, weld_output_piece(output, i - 1)->origin, origin)) {
            struct weld_meaning meaning;
            weld_meaning_read(job, node, origin, &meaning);
            if (i > 0 &&
                !weld_meaning_align(job, node, (struct weld_meaning *)meanings->data, &meaning))
                return;
            form.shifts |= meaning.reading.shift != 0;
            g_array_append_val(meanings, meaning);
        }
        meaning_of_piece[i] = meanings->len - 1;
    }
    form.meanings = (struct weld_meaning *)meanings->data;
    form.end = form.meanings + meanings->len;
    if (!choose_type(&form))
        return;
    weld_flags_reconcile(job, node, form.meanings, meanings->len, &form.type);
    choose_mark(&form);
    output->dataset.type = form.type;
    if (form.marks)
        output->missing = weld_number_bytes(&job->arena, form.type, form.mark);
    for (guint i = 0; i < output->pieces->len; i++)
        weld_output_piece(output, i)->conversion =
            i > 0 && meaning_of_piece[i] == meaning_of_piece[i - 1]
                ? weld_output_piece(output, i - 1)->conversion
                : conversion_of(&form, &form.meanings[meaning_of_piece[i]]);
    update_attributes(&form);
    choose_fill(&form, weld_output_piece(output, 0)->conversion);
}
