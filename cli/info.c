/* `h5weld info`: where an output came from. */
#include "cli/commands.h"
#include "cli/print.h"
#include "client/input/driver.h"
#include "client/provenance/history.h"
#include "client/values/convert.h"
#include "proto/base/json.h"
#include <math.h>

static json_t *list_json(const struct weld_type *type, const char *live, size_t count);

static json_t *element_json(const struct weld_type *type, const char *live)
{
    g_auto(weld_arena) arena = {0};
    if (weld_type_is_number(type) || type->class == H5T_ENUM) {
        long double number = weld_number_at(type->class == H5T_ENUM ? type->base : type, live);
        if (!isfinite(number))
            return json_string(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
        return type->class != H5T_FLOAT && number <= INT64_MAX ? json_integer((json_int_t)number)
                                                               : json_real((double)number);
    }
    if (type->class == H5T_STRING) {
        g_autofree char *text =
            weld_attribute_text(weld_attribute_from_live(&arena, "", type, 0, NULL, live));
        return weld_json_text(text);
    }
    if (type->class == H5T_ARRAY)
        return list_json(type->base, live, type->size / type->base->size);
    if (type->class == H5T_VLEN)
        return list_json(type->base, weld_sequence_at(live).p, weld_sequence_at(live).len);
    if (type->class == H5T_REFERENCE)
        return weld_reference_at(live) ? weld_json_text(weld_reference_at(live)->path)
                                       : json_null();
    if (type->class != H5T_COMPOUND) {
        g_autofree char *encoded = g_base64_encode((const guchar *)live, type->size);
        return json_pack("{ss}", "base64", encoded);
    }
    json_t *members = json_object();
    for (size_t i = 0; i < type->member_count; i++) {
        g_autofree char *name = g_utf8_make_valid(type->members[i].name, -1);
        json_object_set_new(members, name,
                            element_json(type->members[i].type, live + type->members[i].offset));
    }
    return members;
}

static json_t *list_json(const struct weld_type *type, const char *live, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, element_json(type, live + i * type->size));
    return list;
}

static json_t *value_json(const struct weld_attribute *attribute)
{
    g_auto(weld_arena) arena = {0};
    struct weld_error err;
    const char *live = weld_values_decode(attribute->type, attribute->value,
                                          weld_attribute_count(attribute), &arena, &err);
    return !live ? json_null()
           : attribute->rank == 0
               ? element_json(attribute->type, live)
               : list_json(attribute->type, live, weld_attribute_count(attribute));
}

static char *time_text(uint64_t seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)seconds);
    return time ? g_date_time_format_iso8601(time) : g_strdup("");
}

static json_t *record_json(const struct weld_record *record)
{
    json_t *inputs = json_array(), *asides = json_array(), *blocks = json_array();
    for (const struct weld_identity *input = record->inputs;
         input < record->inputs + record->input_count; input++) {
        g_autofree char *modified = time_text(input->modified_ns / 1000000000),
                        *sample = g_strdup_printf("%016" PRIx64, input->sample);
        g_autofree char *hash =
            input->hash[0] | input->hash[1]
                ? g_strdup_printf("%016" PRIx64 "%016" PRIx64, input->hash[0], input->hash[1])
                : NULL;
        json_array_append_new(inputs,
                              json_pack("{so sI ss ss ss?}", "path", weld_json_text(input->name),
                                        "bytes", (json_int_t)input->size_bytes, "modified",
                                        modified, "sample", sample, "xxh128", hash));
    }
    for (const struct weld_aside *aside = record->asides;
         aside < record->asides + record->aside_count; aside++) {
        json_t *input = weld_json_text(record->inputs[aside->input].name);
        g_autofree char *block =
            aside->path ? NULL
                        : g_base64_encode(aside->attribute.value.data, aside->attribute.value.size);
        if (aside->path)
            json_array_append_new(asides, json_pack("{so so so so}", "input", input, "path",
                                                    weld_json_text(aside->path), "attribute",
                                                    weld_json_text(aside->attribute.name), "value",
                                                    value_json(&aside->attribute)));
        else
            json_array_append_new(blocks, json_pack("{so ss}", "input", input, "base64", block));
    }
    g_autofree char *time = time_text(record->time_seconds);
    return json_pack("{so so ss so so so so}", "job", weld_json_text(record->job), "command",
                     weld_json_text(record->command), "time", time, "h5weld",
                     weld_json_text(record->version), "inputs", inputs, "set_aside", asides,
                     "user_blocks", blocks);
}

static void print_record(const struct weld_record *record, guint number)
{
    g_autofree char *time = time_text(record->time_seconds);
    weld_print_line(stdout, "job %u: %s, at %s, by h5weld %s%s", number, record->job, time,
                    record->version, record->on_foreign_data ? ", with data from elsewhere" : "");
    weld_print_line(stdout, "  command: %s", record->command);
    for (size_t i = 0; i < record->input_count; i++)
        weld_print_line(stdout, "  input: %s (%s)", record->inputs[i].name,
                        weld_size_text((double)record->inputs[i].size_bytes).text);
    for (const struct weld_aside *aside = record->asides;
         aside < record->asides + record->aside_count; aside++) {
        json_auto_t *value = aside->path ? value_json(&aside->attribute) : NULL;
        g_autofree char *text =
            value ? json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) : NULL;
        if (aside->path)
            weld_print_line(stdout, "  set aside: %s@%s = %s, of %s", aside->path,
                            aside->attribute.name, text, record->inputs[aside->input].name);
        else
            weld_print_line(stdout,
                            "  set aside: the user block of %s (%zu bytes; --json has them)",
                            record->inputs[aside->input].name, aside->attribute.value.size);
    }
}

bool weld_show_info(const struct weld_command *command, struct weld_error *err)
{
    struct weld_input input = {.path = command->arguments->pdata[0]};
    g_auto(weld_history) history = {0};
    weld_hdf5_start();
    weld_hid file = weld_input_open(&input, NULL, err);
    if (file < 0 || !weld_history_load(&history, file, err))
        return weld_fail_in(err, "%s", input.path);
    if (history.records->len == 0)
        return weld_fail(err, "%s: it has no provenance: no h5weld job has written to it",
                         input.path);
    json_t *jobs = json_array();
    json_auto_t *all = json_pack("{so so}", "output", weld_json_text(input.path), "jobs", jobs);
    for (guint i = 0; i < history.records->len; i++)
        if (command->json)
            json_array_append_new(
                jobs, record_json(&g_array_index(history.records, struct weld_record, i)));
        else
            print_record(&g_array_index(history.records, struct weld_record, i), i + 1);
    if (command->json && json_dumpf(all, stdout, JSON_INDENT(1)) == 0)
        putchar('\n');
    return fflush(stdout) == 0 || weld_fail_errno(err, "write to standard output");
}
