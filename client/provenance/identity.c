/* What tells one input from another. */
#include "client/provenance/identity.h"
#include "proto/base/io.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

/* These are part of the format of provenance. */
enum { SAMPLES = 8, SAMPLE_BYTES = 4096 };
enum { ALWAYS_WHOLE_BYTES = 1 << 20, READ_BYTES = 256 << 10 };

static bool hash_sample(int fd, struct weld_identity *identity, char *buffer)
{
    uint64_t span = identity->size_bytes - MIN(identity->size_bytes, SAMPLE_BYTES);
    identity->sample = identity->size_bytes;
    for (int i = 0; i < (span ? SAMPLES : 1); i++) {
        ssize_t size = weld_read_at(fd, buffer, SAMPLE_BYTES,
                                    i == SAMPLES - 1 ? span : span / (SAMPLES - 1) * i);
        if (size < 0)
            return false;
        identity->sample = XXH3_64bits_withSeed(buffer, size, identity->sample);
    }
    return true;
}

static bool hash_whole(int fd, struct weld_identity *identity, char *buffer)
{
    XXH3_state_t *state = XXH3_createState();
    ssize_t size;
    XXH3_128bits_reset(state);
    for (uint64_t at = 0; (size = weld_read_at(fd, buffer, READ_BYTES, at)) > 0; at += size)
        XXH3_128bits_update(state, buffer, size);
    XXH128_hash_t hash = XXH3_128bits_digest(state);
    XXH3_freeState(state);
    identity->hash[0] = hash.high64;
    identity->hash[1] = hash.low64;
    return size == 0;
}

bool weld_identify(const struct weld_input *input, bool whole, struct weld_identity *identity,
                   struct weld_arena *arena, struct weld_error *err)
{
    g_autofree char *name = realpath(input->path, NULL), *buffer = g_malloc(READ_BYTES);
    *identity = (struct weld_identity){weld_arena_text(arena, name ? name : input->path),
                                       input->size_bytes,
                                       input->modified_ns,
                                       0,
                                       {0}};
    weld_fd fd = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || !hash_sample(fd, identity, buffer) ||
        ((whole || input->size_bytes <= ALWAYS_WHOLE_BYTES) && !hash_whole(fd, identity, buffer)))
        return weld_fail_errno(err, "%s: read", input->path);
    return weld_input_is_unchanged(input, err);
}

bool weld_input_is_unchanged(const struct weld_input *input, struct weld_error *err)
{
    struct stat about;
    return (stat(input->path, &about) == 0 && (uint64_t)about.st_size == input->size_bytes &&
            about.st_mtim.tv_sec * UINT64_C(1000000000) + about.st_mtim.tv_nsec ==
                input->modified_ns) ||
           weld_fail(err, "%s: it changed while the job ran", input->path);
}

enum weld_likeness weld_contents_compare(const struct weld_identity *a,
                                         const struct weld_identity *b)
{
    if (a->size_bytes != b->size_bytes || a->sample != b->sample)
        return WELD_DIFFERENT;
    if ((a->hash[0] | a->hash[1]) && (b->hash[0] | b->hash[1]))
        return a->hash[0] == b->hash[0] && a->hash[1] == b->hash[1] ? WELD_SAME : WELD_DIFFERENT;
    return a->modified_ns == b->modified_ns ? WELD_SAME : WELD_PERHAPS_SAME;
}

void weld_put_identity(GString *out, const struct weld_identity *identity)
{
    weld_put_text(out, identity->name);
    weld_put_uints(out,
                   (hsize_t[]){identity->size_bytes, identity->modified_ns, identity->sample,
                               identity->hash[0], identity->hash[1]},
                   5);
}

void weld_get_identity(struct weld_cursor *in, struct weld_identity *identity)
{
    identity->name = weld_get_text(in);
    uint64_t *numbers[] = {&identity->size_bytes, &identity->modified_ns, &identity->sample,
                           &identity->hash[0], &identity->hash[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = weld_get_uint(in);
}
