/* h5weld's codecs must agree with HDF5's own filters, in both directions. */
#include "proto/codec/codec.h"
#include "proto/codec/plugins.h"
#include "proto/codec/scratch.h"
#include "tests/support/scratch.h"
#include <criterion/criterion.h>

TestSuite(codec, .init = scratch_enter, .fini = scratch_leave);

static const hsize_t corner[] = {0};

static struct weld_dataset random_dataset(GRand *random)
{
    hid_t types[] = {H5T_STD_U8LE, H5T_STD_I16LE, H5T_IEEE_F32LE, H5T_IEEE_F64BE};
    struct weld_dataset dataset;
    hsize_t length = g_rand_int_range(random, 1, 1 << g_rand_int_range(random, 1, 18));
    weld_dataset_init(&dataset, weld_type_known(types[g_rand_int_range(random, 0, 4)]), 1, &length);
    unsigned width = dataset.type->size, level = g_rand_int_range(random, 0, 10);
    struct weld_filter all[] = {
        {H5Z_FILTER_FLETCHER32, 0, "", 0, NULL},
        {H5Z_FILTER_SHUFFLE, 0, "", 1, &width},
        {g_rand_int_range(random, 0, 4) ? H5Z_FILTER_DEFLATE : WELD_FILTER_ZSTD, 0, "zstd", 1,
         &level},
        {H5Z_FILTER_FLETCHER32, 0, "", 0, NULL}};
    int first = g_rand_int_range(random, 0, 3);
    dataset.layout = H5D_CHUNKED;
    dataset.chunk[0] = length;
    dataset.pipeline =
        weld_pipeline_make(all + first, g_rand_int_range(random, 1, 4 - first + (first > 0)));
    return dataset;
}

/* Bytes of which some planes are noise and others nearly constant. */
static char *random_chunk(GRand *random, const struct weld_dataset *dataset)
{
    char *bytes = g_malloc(weld_chunk_bytes(dataset));
    unsigned spread = g_rand_int(random);
    for (size_t i = 0; i < weld_chunk_bytes(dataset); i++)
        bytes[i] = (char)g_rand_int_range(random, 0,
                                          1 << (spread >> 4 * (i % dataset->type->size) & 15) % 9);
    return bytes;
}

Test(codec, hdf5_and_h5weld_read_each_others_chunks)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 300; trial++) {
        struct weld_error err;
        struct weld_dataset dataset = random_dataset(random);
        size_t size = weld_chunk_bytes(&dataset);
        g_autofree char *chunk = random_chunk(random, &dataset), *back = g_malloc0(size),
                        *theirs = g_malloc(2 * size + 99);
        g_autoptr(weld_codec) codec = weld_codec_open(&dataset, &err);
        struct weld_bytes ours;
        uint32_t mask;
        hsize_t stored;
        cr_assert(weld_plugins_register(dataset.pipeline, &err) &&
                  weld_codec_encode(codec, chunk, &ours, &mask, &err));
        weld_hid plain = weld_scratch_chunk(&dataset, &err);
        cr_assert(H5Dwrite_chunk(plain, H5P_DEFAULT, mask, corner, ours.size, ours.data) >= 0);
        cr_assert(H5Dread(plain, dataset.type->id, H5S_ALL, H5S_ALL, H5P_DEFAULT, back) >= 0,
                  "trial %d", trial);
        cr_assert_arr_eq(back, chunk, size, "trial %d", trial);

        cr_assert(H5Dwrite(plain, dataset.type->id, H5S_ALL, H5S_ALL, H5P_DEFAULT, chunk) >= 0);
        cr_assert(H5Dget_chunk_storage_size(plain, corner, &stored) >= 0 &&
                  H5Dread_chunk(plain, H5P_DEFAULT, corner, &mask, theirs) >= 0);
        cr_assert(weld_codec_decode(codec, (struct weld_bytes){theirs, stored}, mask,
                                    memset(back, 0, size), &err),
                  "trial %d", trial);
        cr_assert_arr_eq(back, chunk, size, "trial %d", trial);
        cr_assert_not(
            weld_codec_decode(codec, (struct weld_bytes){theirs, stored - 1}, mask, back, &err),
            "trial %d", trial);
    }
}
