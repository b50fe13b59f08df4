/* Turns references by path into HDF5's references to the output's objects. */
#include "server/references.h"
#include "proto/data/selection.h"
#include <string.h>

#if H5_VERSION_GE(1, 12, 0)

static bool create_any(struct weld_resolver *resolver, const struct weld_reference *reference,
                       hid_t target, hid_t region, void *slot)
{
    g_autofree H5R_ref_t *made = g_new0(H5R_ref_t, 1);
    if (reference->draft.size ||
        (reference->attribute ? H5Rcreate_attr(target, ".", reference->attribute, H5P_DEFAULT, made)
         : region >= 0        ? H5Rcreate_region(target, ".", region, H5P_DEFAULT, made)
                              : H5Rcreate_object(target, ".", H5P_DEFAULT, made)) < 0)
        return false;
    memcpy(slot, made, sizeof *made);
    resolver->to_destroy = g_slist_prepend(resolver->to_destroy, g_steal_pointer(&made));
    return true;
}

static void destroy(void *reference)
{
    H5Rdestroy(reference);
    g_free(reference);
}

#else

/* A stored sequence is a length and a heap entry, which is just what a draft reference holds. */
static bool store_in_heap(struct weld_objects *objects, const GString *entry, char *out)
{
    weld_hid type = H5Tvlen_create(H5T_NATIVE_UCHAR);
    weld_hid space = H5Screate(H5S_SCALAR);
    weld_hid holder = H5Dcreate_anon(objects->file, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (holder < 0 || H5Oincr_refcount(holder) < 0 ||
        H5Dwrite(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &(hvl_t){entry->len, entry->str}) < 0)
        return false;
    weld_store_read(&objects->driver.store, out, WELD_ANY_REFERENCE_BYTES - 2,
                    H5Dget_offset(holder));
    return true;
}

static bool create_any(struct weld_resolver *resolver, const struct weld_reference *reference,
                       hid_t target, hid_t region, void *slot)
{
    H5O_info_t info;
    if (reference->attribute || region >= 0 || H5Oget_info2(target, &info, H5O_INFO_BASIC) < 0)
        return false;
    const char *draft = reference->draft.data;
    uint64_t address = GUINT64_TO_LE(info.addr);
    g_autoptr(GString) entry = g_string_append_c(g_string_new(NULL), sizeof address);
    weld_put_raw(entry, (struct weld_bytes){&address, sizeof address});
    char *stored = memset(slot, 0, WELD_ANY_REFERENCE_BYTES);
    stored[0] = reference->draft.size ? draft[0] : WELD_DRAFT_OBJECT;
    if (reference->draft.size <= 1) {
        memcpy(stored + 2, entry->str, entry->len);
        return true;
    }
    weld_put_raw(entry, (struct weld_bytes){draft + 1, reference->draft.size - 1});
    return store_in_heap(resolver->objects, entry, stored + 2);
}

static void destroy(void *reference [[maybe_unused]])
{
}

#endif

static bool resolve(void *context, enum weld_slot_kind kind, void *slot, struct weld_error *err)
{
    struct weld_resolver *resolver = context;
    const struct weld_reference *reference = weld_reference_at(slot);
    if (!reference)
        return true;
    weld_hid target =
        H5Oopen(resolver->objects->file, reference->path, resolver->objects->no_external_links);
    if (target < 0)
        return weld_fail_hdf5(err, "refer to %s", reference->path);
    weld_hid region = reference->region.size ? H5Dget_space(target) : H5I_INVALID_HID;
    struct weld_cursor selection = weld_cursor_on(reference->region);
    if (reference->region.size && !weld_get_selection(&selection, region, NULL, err))
        return weld_fail_in(err, "refer to %s", reference->path);
    if (kind == WELD_SLOT_ANY_REFERENCE)
        return create_any(resolver, reference, target, region, slot) ||
               weld_fail_hdf5(err, "refer to %s", reference->path);

    bool whole = kind == WELD_SLOT_OBJECT_REFERENCE;
    hobj_ref_t made[2] = {0};
    if (H5Rcreate(made, target, ".", whole ? H5R_OBJECT : H5R_DATASET_REGION, whole ? -1 : region) <
        0)
        return weld_fail_hdf5(err, "refer to %s", reference->path);
    memcpy(slot, made, whole ? sizeof(hobj_ref_t) : sizeof(hdset_reg_ref_t));
    return true;
}

bool weld_references_resolve(struct weld_resolver *resolver, const struct weld_type *type,
                             void *live, size_t count, struct weld_error *err)
{
    return weld_values_each_reference(type, live, count, resolve, resolver, err);
}

void weld_resolver_fini(struct weld_resolver *resolver)
{
    g_slist_free_full(resolver->to_destroy, destroy);
}
