/* A dataset of one chunk in memory. */
#include "proto/codec/scratch.h"

hid_t weld_scratch_chunk(const struct weld_dataset *like, struct weld_error *err)
{
    static unsigned serial;
    /* HDF5 tries the name on disk first; this one can be no file. */
    g_autofree char *name = g_strdup_printf("/dev/null/scratch%u", serial++);
    weld_hid access = weld_hdf5_access_list(64 * WELD_KIB);
    H5Pset_fapl_core(access, 64 * WELD_KIB, false);
    weld_hid file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    weld_hid space = weld_space_create(like->rank, like->chunk, NULL);
    struct weld_dataset whole_chunks = *like;
    whole_chunks.chunk_options = 0;
    weld_hid list = weld_dataset_creation_list(&whole_chunks, err);
    if (list < 0)
        return list;
    hid_t dataset =
        H5Dcreate2(file, "chunk", like->type->id, space, H5P_DEFAULT, list, H5P_DEFAULT);
    if (dataset < 0)
        weld_error_set(err, WELD_CAUSE_HDF5,
                       "its filters do not take this type or chunk shape (see --compress)");
    return dataset;
}
