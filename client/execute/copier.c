/* Sends objects to the output. */
#include "client/execute/copier.h"
#include "client/input/names.h"
#include "client/input/read.h"
#include "client/provenance/provenance.h"

enum { ID_BITS_PER_READER = 40 };

void weld_copier_init(struct weld_copier *copier, struct weld_job *job)
{
    *copier = (struct weld_copier){
        .job = job,
        .assembler = weld_assembler_open(job->team, job->files, job->options->tolerance),
        .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .next_id = (uint64_t)(job->team->rank + 1) << ID_BITS_PER_READER};
    weld_recorder_init(&copier->late_links);
    weld_recorder_init(&copier->late_values);
}

void weld_copier_fini(struct weld_copier *copier)
{
    weld_assembler_close(copier->assembler);
    g_hash_table_unref(copier->claims);
    weld_recorder_fini(&copier->late_links);
    weld_recorder_fini(&copier->late_values);
}

bool weld_copier_may_claim(const struct weld_copier *copier, const struct weld_input *input)
{
    return copier->job->team->rank == 0 || (!input->split && !input->entangled);
}

static char *claim_key(const struct weld_origin *origin, uint64_t address)
{
    return g_strdup_printf("%p %" PRIx64, (const void *)origin->file, address);
}

uint64_t weld_copier_claimed(struct weld_copier *copier, const struct weld_origin *origin,
                             uint64_t address)
{
    const struct weld_node *node =
        origin->input->entangled
            ? weld_tree_object(copier->job, origin->input, origin->file, address, NULL)
            : NULL;
    if (node && node->id && !weld_node_is_removed(node) && node->kind != WELD_NODE_LINK)
        return node->id;
    g_autofree char *key = claim_key(origin, address);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(copier->claims, key));
}

void weld_copier_claim(struct weld_copier *copier, const struct weld_origin *origin,
                       uint64_t address, uint64_t id)
{
    g_hash_table_insert(copier->claims, claim_key(origin, address), GSIZE_TO_POINTER(id));
}

bool weld_copier_type(struct weld_copier *copier, const struct weld_origin *user, uint64_t address,
                      uint64_t *id, struct weld_error *err)
{
    struct weld_job *job = copier->job;
    if (!address || (*id = weld_copier_claimed(copier, user, address)))
        return true;
    hid_t file = weld_files_get(job->files, user->file, err);
    weld_hid type = file >= 0 ? H5Oopen_by_addr(file, address) : H5I_INVALID_HID;
    if (type < 0)
        return file >= 0 && weld_fail_hdf5(err, "open its committed type");
    g_auto(weld_arena) arena = {0};
    struct weld_attributes attributes;
    struct weld_message message = {WELD_TYPE, .id = *id = copier->next_id++,
                                   .number = weld_read_order(type, false),
                                   .type = weld_type_of(type, err)};
    bool keep = true;
    weld_copier_claim(copier, user, address, *id);
    return message.type &&
           weld_read_attributes(job->files, user->file, type, message.number, &attributes, &arena,
                                err) &&
           weld_send(job->sink, &message, err) &&
           weld_send_attributes(copier, *id, &attributes, user, 1, NULL, &keep, err) &&
           weld_send_comment(copier, *id, weld_read_comment(type, &arena), err) &&
           weld_send_close(copier, *id, true, err);
}

static bool send_attribute(struct weld_copier *copier, struct weld_message message,
                           const struct weld_origin *origins, size_t origin_count,
                           struct weld_error *err)
{
    const struct weld_attribute *attribute = message.attribute;
    for (size_t i = 0; attribute->committed && i < origin_count && !message.other; i++) {
        const struct weld_attribute *own =
            origin_count > 1 ? weld_origin_attribute(&origins[i], attribute->name) : attribute;
        if (own && own->committed == attribute->committed &&
            !weld_copier_type(copier, &origins[i], attribute->committed, &message.other, err))
            return false;
    }
    if (attribute->type->has_reference) {
        weld_send(&copier->late_values.sink,
                  &(struct weld_message){WELD_ATTRIBUTE, WELD_EXISTING, message.id,
                                         .attribute = attribute},
                  err);
        message.flags |= WELD_EMPTY;
    }
    return weld_send(copier->job->sink, &message, err);
}

bool weld_send_attributes(struct weld_copier *copier, uint64_t id,
                          const struct weld_attributes *attributes,
                          const struct weld_origin *origins, size_t origin_count,
                          const struct weld_attributes *old, bool *keep, struct weld_error *err)
{
    size_t recorded = copier->late_values.bytes->len;
    for (size_t i = 0; old && i < old->count; i++) {
        const char *name = old->items[i].name;
        if (!weld_attributes_find(attributes, name) &&
            !g_str_has_prefix(name, WELD_OWN_ATTRIBUTES) &&
            !weld_send(copier->job->sink,
                       &(struct weld_message){WELD_DROP_ATTRIBUTE, .id = id, .name = name}, err))
            return false;
    }
    for (size_t i = 0; i < attributes->count; i++) {
        const struct weld_attribute *attribute = &attributes->items[i],
                                    *held = weld_attributes_find(old, attribute->name);
        if (!(held && weld_attributes_equal(held, attribute)) &&
            !send_attribute(copier,
                            (struct weld_message){WELD_ATTRIBUTE, held ? WELD_REPLACE : 0, id,
                                                  .attribute = attribute},
                            origins, origin_count, err))
            return false;
    }
    if (copier->late_values.bytes->len > recorded)
        *keep = weld_send(&copier->late_values.sink,
                          &(struct weld_message){WELD_CLOSE, WELD_KEEP, .id = id}, err);
    return true;
}

bool weld_send_comment(struct weld_copier *copier, uint64_t id, const char *comment,
                       struct weld_error *err)
{
    return !comment ||
           weld_send(copier->job->sink,
                     &(struct weld_message){WELD_COMMENT, .id = id, .text = comment}, err);
}

bool weld_send_close(struct weld_copier *copier, uint64_t id, bool keep, struct weld_error *err)
{
    return weld_send(copier->job->sink,
                     &(struct weld_message){WELD_CLOSE, keep ? WELD_KEEP : 0, .id = id}, err);
}

bool weld_send_dataset(struct weld_copier *copier, struct weld_message place,
                       const struct weld_output *output, const struct weld_origin *model,
                       struct weld_error *err)
{
    place.kind = WELD_DATASET;
    place.dataset = &output->dataset;
    if (output->mappings)
        place.payload = weld_bytes_of(output->mappings);
    bool committed = model && model->committed && model->stored->type == output->dataset.type;
    return (!committed || weld_copier_type(copier, model, model->committed, &place.other, err)) &&
           weld_send(copier->job->sink, &place, err);
}

bool weld_send_values(struct weld_copier *copier, struct weld_message place,
                      const struct weld_output *output, size_t part, size_t parts, bool *keep,
                      struct weld_error *err)
{
    struct weld_job *job = copier->job;
    bool late = output->dataset.type->has_reference;
    struct weld_sink *sink = late ? &copier->late_values.sink : job->sink;
    job->team->counters.datasets += part == 0;
    if (part == 0 && output->recode_reason)
        weld_outcome_add_recoded(&job->outcome, output->path, output->recode_reason);
    *keep |= late;
    return weld_assemble(copier->assembler, output, part, parts, sink,
                         (struct weld_message){.flags = place.flags & WELD_SHARED, .id = place.id},
                         err) &&
           (!late ||
            weld_send(sink, &(struct weld_message){WELD_CLOSE, WELD_KEEP, .id = place.id}, err));
}

static const char *moved_file_name(const struct weld_job *job, const struct weld_origin *origin,
                                   const char *name, struct weld_arena *arena)
{
    /* The plan's own links, and the old output's, are right as they are. */
    if (!origin->file || origin->file->through || g_path_is_absolute(name))
        return name;
    g_autofree char *folder = g_path_get_dirname(origin->file->path),
                    *target = g_build_filename(folder, name, NULL);
    g_autofree char *way = weld_path_from_output(job->options, target);
    return weld_arena_text(arena, way);
}

void weld_describe_link(const struct weld_job *job, const struct weld_origin *origin,
                        struct weld_message *place, struct weld_arena *arena)
{
    const char *value = origin->value.data;
    place->id = WELD_NO_ID;
    if (origin->link_class == H5L_TYPE_SOFT) {
        const struct weld_input *file = origin->file;
        size_t above = file->root && g_str_has_prefix(value, file->root) ? strlen(file->root) : 0;
        place->kind = WELD_LINK_SOFT;
        place->text = value[0] == '/' && *file->nest
                          ? weld_arena_printf(arena, "%s%s", file->nest, value + above)
                          : value;
    } else if (origin->link_class == H5L_TYPE_EXTERNAL) {
        const char *path = value + 1 + strlen(value + 1) + 1;
        place->kind = WELD_LINK_EXTERNAL;
        place->text = moved_file_name(job, origin, value + 1, arena);
        place->payload = (struct weld_bytes){path, strlen(path) + 1};
    } else {
        place->kind = WELD_LINK_USER;
        place->number = origin->link_class;
        place->payload = origin->value;
    }
}
