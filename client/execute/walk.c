/* Copies an object with all under it. */
#include "client/execute/walk.h"
#include "client/execute/shortcut.h"
#include "client/input/bare.h"
#include "client/input/read.h"
#include "client/plan/steps.h"
#include "client/provenance/provenance.h"

/* An errand travels as a user-defined link of a class that none can have. */
enum { ERRAND_CLASS = 0 };

struct walk {
    struct weld_copier *copier;
    struct weld_origin top;
    hid_t file;
    GString *inside, *path; /* of the object at hand, in the input and in the output */
    bool may_claim, has_shortcut;
    int depth;
};

/* A group that is being filled. Once one of its links waits, the later ones must too, if it records
 * their order. */
struct group {
    bool ordered, waits;
};

struct object {
    hid_t handle;
    H5O_info_t info;
    struct weld_origin origin;
    struct weld_dataset dataset;
    struct weld_attributes attributes;
    struct weld_arena arena;
};

static bool send_link(struct walk *walk, struct group *parent, const struct weld_message *link,
                      bool must_wait, struct weld_error *err)
{
    struct weld_copier *copier = walk->copier;
    bool late = !copier->joined && (must_wait || (parent->ordered && parent->waits));
    parent->waits |= late;
    return weld_send(late ? &copier->late_links.sink : copier->job->sink, link, err);
}

static bool leave_errand(struct walk *walk, struct group *parent, struct weld_message place,
                         uint64_t same_as, uint64_t address, struct weld_error *err)
{
    if (same_as && place.parent) {
        place.kind = WELD_LINK_HARD;
        place.id = same_as;
        return send_link(walk, parent, &place, true, err);
    }
    g_autoptr(GString) errand = g_string_new(NULL);
    weld_put_uints(errand, (hsize_t[]){place.id, same_as, walk->top.input->index, address}, 4);
    weld_put_text(errand, walk->inside->str);
    weld_put_text(errand, walk->path->str);
    place.kind = WELD_LINK_USER;
    place.number = ERRAND_CLASS;
    place.payload = weld_bytes_of(errand);
    return send_link(walk, parent, &place, true, err);
}

static bool copy_object(struct walk *walk, struct group *parent, hid_t from, const char *name,
                        uint64_t address, struct weld_message place, struct weld_error *err);

static bool copy_children(struct walk *walk, struct object *object, uint64_t id, bool *keep,
                          struct weld_error *err)
{
    g_autoptr(GArray) links =
        weld_read_links(object->handle, object->origin.order, &object->arena, err);
    struct group group = {.ordered = object->origin.order & WELD_LINKS_TRACKED};
    size_t inside_length = walk->inside->len, path_length = walk->path->len;
    if (++walk->depth > WELD_MAX_GROUP_DEPTH)
        return weld_fail(err, "groups are nested beyond the limit of %d", WELD_MAX_GROUP_DEPTH);
    for (guint i = 0; links && i < links->len; i++) {
        const struct weld_link *link = &g_array_index(links, struct weld_link, i);
        struct weld_message place = {.flags = link->utf8_name ? WELD_UTF8_NAME : 0,
                                     .id = walk->copier->next_id++,
                                     .parent = id,
                                     .name = link->name};
        g_string_append(g_string_append_c(walk->inside, '/'), link->name);
        g_string_append(g_string_append_c(walk->path, '/'), link->name);
        if (link->class != H5L_TYPE_HARD)
            weld_describe_link(walk->copier->job,
                               &(struct weld_origin){.file = walk->top.file,
                                                     .link_class = link->class,
                                                     .value = link->value},
                               &place, &object->arena);
        if (!(link->class == H5L_TYPE_HARD
                  ? copy_object(walk, &group, object->handle, link->name, link->address, place, err)
                  : send_link(walk, &group, &place, false, err)))
            return false;
        g_string_truncate(walk->inside, inside_length);
        g_string_truncate(walk->path, path_length);
    }
    walk->depth--;
    *keep |= group.waits;
    return links != NULL;
}

static bool copy_dataset(struct walk *walk, struct object *object, struct weld_message place,
                         bool *keep, struct weld_error *err)
{
    struct weld_copier *copier = walk->copier;
    struct weld_output output;
    place.flags |= object->attributes.count == 0 ? WELD_EMPTY : 0;
    weld_output_init(&output, walk->path->str, &object->dataset);
    weld_output_add(&object->arena, &output, &object->origin, NULL, NULL, NULL);
    /* External storage is found by a setting that is made when a dataset is first opened. */
    if (object->dataset.external)
        H5Oclose(weld_hid_steal(&object->handle));
    weld_assembler_lend(copier->assembler, object->handle > 0 ? &object->origin : NULL,
                        object->handle);
    bool ok = weld_output_flatten(copier->job, &object->arena, &output, err) &&
              weld_output_choose_layout(copier->job->options, &output, err) &&
              weld_send_dataset(copier, place, &output, &object->origin, err) &&
              weld_send_attributes(copier, place.id, &object->attributes, &object->origin, 1, NULL,
                                   keep, err) &&
              weld_send_values(copier, place, &output, 0, 1, keep, err);
    weld_assembler_lend(copier->assembler, NULL, 0);
    weld_output_fini(&output);
    return ok;
}

/* A bare dataset gets no handle, and is described at once. */
static bool open_object(struct walk *walk, uint64_t address, struct object *object,
                        struct weld_error *err)
{
    struct weld_origin *origin = &object->origin;
    *origin = (struct weld_origin){.input = walk->top.input,
                                   .file = walk->top.file,
                                   .path = walk->inside->str,
                                   .attributes = &object->attributes,
                                   .dataset = &object->dataset,
                                   .stored = &object->dataset};
    object->info = (H5O_info_t){.addr = address, .type = H5O_TYPE_DATASET, .rc = 1};
    if (weld_bare_describe(origin->file, walk->file, address, &object->dataset,
                           &origin->stored_bytes, &origin->data_offset))
        return true;
    origin->data_offset = 0;
    object->handle = H5Oopen_by_addr(walk->file, address);
    return (object->handle >= 0 && H5Oget_info2(object->handle, &object->info,
                                                H5O_INFO_BASIC | H5O_INFO_NUM_ATTRS) >= 0) ||
           weld_fail_hdf5(err, "open");
}

static bool look_at(struct walk *walk, struct object *object, struct weld_error *err)
{
    struct weld_origin *origin = &object->origin;
    if (!object->handle)
        return true;
    if (object->info.type == H5O_TYPE_DATASET &&
        !(weld_read_stored_bytes(object->handle, &origin->stored_bytes, err) &&
          weld_dataset_describe(object->handle, &object->dataset, &origin->committed,
                                &object->arena, err)))
        return false;
    origin->order = object->info.type == H5O_TYPE_DATASET
                        ? object->dataset.order
                        : weld_read_order(object->handle, object->info.type == H5O_TYPE_GROUP);
    origin->comment = weld_read_comment(object->handle, &object->arena);
    if (object->info.num_attrs > 0 &&
        !weld_read_attributes(walk->copier->job->files, origin->file, object->handle, origin->order,
                              &object->attributes, &object->arena, err))
        return false;
    struct weld_attribute *items = (struct weld_attribute *)object->attributes.items;
    size_t kept = 0;
    for (size_t i = 0; i < object->attributes.count; i++)
        if (walk->inside->len > 0 || !g_str_has_prefix(items[i].name, WELD_OWN_ATTRIBUTES))
            items[kept++] = items[i];
    object->attributes.count = kept;
    return true;
}

static bool uses_committed_types(const struct object *object)
{
    bool uses = object->origin.committed;
    for (size_t i = 0; i < object->attributes.count; i++)
        uses |= object->attributes.items[i].committed != 0;
    return uses;
}

static bool copy_opened(struct walk *walk, struct group *parent, struct object *object,
                        struct weld_message place, struct weld_error *err)
{
    struct weld_copier *copier = walk->copier;
    uint64_t address = object->info.addr;
    bool is_type = object->info.type == H5O_TYPE_NAMED_DATATYPE,
         keep = object->info.rc > 1 || is_type;
    uint64_t same_as =
        keep && walk->may_claim ? weld_copier_claimed(copier, &walk->top, address) : WELD_NO_ID;
    if (!same_as && !(keep && !walk->may_claim) && !is_type && !look_at(walk, object, err))
        return false;
    if (!walk->may_claim && (keep || uses_committed_types(object)))
        return leave_errand(walk, parent, place, WELD_NO_ID, address, err);
    if (is_type && !weld_copier_type(copier, &walk->top, address, &same_as, err))
        return false;
    if (same_as)
        return leave_errand(walk, parent, place, same_as, address, err);
    if (keep)
        weld_copier_claim(copier, &walk->top, address, place.id);

    struct weld_message link = place;
    link.kind = WELD_LINK_HARD;
    bool link_waits = parent->ordered && parent->waits;
    place.parent = link_waits ? WELD_NO_ID : place.parent;
    if (object->info.type == H5O_TYPE_DATASET) {
        if (!copy_dataset(walk, object, place, &keep, err))
            return false;
    } else {
        place.kind = WELD_GROUP;
        place.number = object->origin.order;
        if (!weld_send(copier->job->sink, &place, err) ||
            !weld_send_attributes(copier, place.id, &object->attributes, &object->origin, 1, NULL,
                                  &keep, err) ||
            !copy_children(walk, object, place.id, &keep, err))
            return false;
    }
    return weld_send_comment(copier, place.id, object->origin.comment, err) &&
           weld_send_close(copier, place.id, keep, err) &&
           (!link_waits || send_link(walk, parent, &link, true, err));
}

static bool copy_object(struct walk *walk, struct group *parent, hid_t from, const char *name,
                        uint64_t address, struct weld_message place, struct weld_error *err)
{
    struct weld_job *job = walk->copier->job;
    struct weld_shortcut shortcut = {.input = walk->top.input, .file = walk->file};
    bool copied = false;
    weld_team_tick(job->team);
    /* H5Ocopy has to borrow a name for what has none, which costs more than it saves on one
     * dataset. */
    if (walk->has_shortcut && !(parent->ordered && parent->waits) &&
        weld_shortcut_is_safe(&shortcut, address) && (place.parent || !shortcut.is_bare) &&
        !job->sink->copy_tree(job->sink, from, name, &place, &copied, err))
        return false;
    if (copied) {
        job->team->counters.datasets += shortcut.datasets;
        job->team->counters.chunks_copied += shortcut.chunks;
        return true;
    }
    g_autofree struct object *object = g_new0(struct object, 1);
    bool ok =
        open_object(walk, address, object, err) && copy_opened(walk, parent, object, place, err);
    weld_hid_release(&object->handle);
    weld_arena_clear(&object->arena);
    return ok;
}

bool weld_walk(struct weld_copier *copier, const struct weld_origin *origin, const char *path,
               struct weld_message place, struct weld_error *err)
{
    struct weld_job *job = copier->job;
    hid_t opened = weld_files_get(job->files, origin->file, err);
    if (opened < 0)
        return false;
    /* Sources of virtual datasets may push the file out of the cache. */
    weld_hid file = H5Iinc_ref(opened) > 0 ? opened : H5I_INVALID_HID;
    g_autoptr(GString) inside = g_string_new(g_str_equal(origin->path, "/") ? "" : origin->path),
                       outside = g_string_new(path);
    struct walk walk = {copier,
                        *origin,
                        file,
                        inside,
                        outside,
                        weld_copier_may_claim(copier, origin->input),
                        weld_shortcut_is_open(job, origin->input, file),
                        0};
    H5O_info_t root = {.addr = origin->address};
    bool ok = (origin->address ||
               H5Oget_info_by_name2(file, origin->path, &root, H5O_INFO_BASIC, H5P_DEFAULT) >= 0 ||
               weld_fail_hdf5(err, "open")) &&
              copy_object(&walk, &(struct group){0}, file, origin->path, root.addr, place, err);
    if (ok || g_str_has_prefix(err->message, origin->file->path) ||
        g_str_has_prefix(err->message, job->options->output) || err->status == WELD_LOST)
        return ok;
    return weld_fail_in(err, "%s: %s", origin->file->path, inside->len ? inside->str : "/");
}

bool weld_errand_of(const struct weld_job *job, const struct weld_message *message,
                    struct weld_errand *errand)
{
    if (message->kind != WELD_LINK_USER || message->number != ERRAND_CLASS)
        return false;
    struct weld_cursor in = weld_cursor_on(message->payload);
    *errand = (struct weld_errand){.place_id = weld_get_uint(&in)};
    errand->same_as = weld_get_uint(&in);
    errand->origin.file = errand->origin.input = weld_job_input(job, weld_get_uint(&in));
    errand->origin.address = weld_get_uint(&in);
    errand->origin.path = weld_get_text(&in);
    errand->origin.path = *errand->origin.path ? errand->origin.path : "/";
    errand->path = weld_get_text(&in);
    return true;
}

bool weld_errand_run(struct weld_copier *copier, const struct weld_errand *errand,
                     struct weld_message place, struct weld_error *err)
{
    place = (struct weld_message){WELD_LINK_HARD, place.flags,
                                  errand->same_as ? errand->same_as : copier->next_id++,
                                  place.parent, .name = place.name};
    return errand->same_as ? weld_send(copier->job->sink, &place, err)
                           : weld_walk(copier, &errand->origin, errand->path, place, err);
}
