/* libh5weld: reads thousands of pieces at once, and writes blocks of global datasets.
 *
 * Calls return WELD_OK, or another weld_status with one line in ERR. None prints, exits or installs
 * a signal handler. Any thread may call; calls take turns. The program may use HDF5 itself, but
 * must not call H5close before its last call here. Axes are in C's order, and indexes begin at 0.
 */
#ifndef H5WELD_H
#define H5WELD_H

#include <h5weld/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WELD_MOST_AXES = 8 };

enum weld_element {
    WELD_AS_STORED, /* for reading: the dataset's own type, which must have a fixed size */
    WELD_INT8,
    WELD_INT16,
    WELD_INT32,
    WELD_INT64,
    WELD_UINT8,
    WELD_UINT16,
    WELD_UINT32,
    WELD_UINT64,
    WELD_FLOAT32,
    WELD_FLOAT64
};

/* ---- Reading. Each process reads alone, with its own list. ---- */

struct weld_reader;

/* A member of a compound, and its place in the caller's struct. */
struct weld_field {
    const char *name;
    enum weld_element element; /* of the member, or of each of its entries if it is an array */
    size_t offset;
};

/* Zero it, and set what applies. */
struct weld_request {
    const char *item;    /* a group's path in a packed file; else NULL */
    const char *dataset; /* a name in that item; else a path */

    int rank; /* of the hyperslab; 0 takes all */
    uint64_t start[WELD_MOST_AXES], count[WELD_MOST_AXES];

    enum weld_element element;
    const struct weld_field *fields; /* or these members, in structs of record_bytes */
    size_t field_count, record_bytes;

    /* Filled in row-major order. If it is NULL, one is allocated, for the caller to free(). */
    void *buffer;
    size_t buffer_bytes;

    /* Results. Where all was taken, so are `rank` and `count`. */
    uint64_t elements;
    const char *slow_because; /* NULL if the request took the fast path */
};

struct weld_read_report {
    uint64_t reads, bytes_read; /* calls on the file, for data and metadata */
    uint64_t chunks_decoded, slow_requests;
};

WELD_API int weld_reader_open(const char *path, struct weld_reader **reader,
                              struct weld_error *err);
/* Sorts the requests' data by offset, joins near reads, and decodes on THREADS threads (0: one for
 * each core). REPORT may be NULL. After a failure, no buffer that it allocated is left. */
WELD_API int weld_read(struct weld_reader *reader, struct weld_request *requests, size_t count,
                       int threads, struct weld_read_report *report, struct weld_error *err);
WELD_API void weld_reader_close(struct weld_reader *reader);

/* ---- Writing. Puts between two commits are one dump: all of it reaches the file, or none. ---- */

struct weld_file;

enum weld_mode {
    WELD_MODE_CREATE,  /* refuse a file that exists */
    WELD_MODE_REPLACE, /* replace it at the first commit */
    WELD_MODE_APPEND   /* add to it, or create it */
};

/* Zero it, and set what applies. */
struct weld_block {
    const char *dataset; /* its path; groups are made as needed */
    enum weld_element element;
    int rank;
    uint64_t shape[WELD_MOST_AXES];                        /* of the whole dataset */
    uint64_t start[WELD_MOST_AXES], count[WELD_MOST_AXES]; /* of this block in it, without ghosts */
    uint64_t ghost[WELD_MOST_AXES];  /* cells that come before the block in memory */
    uint64_t memory[WELD_MOST_AXES]; /* the array's shape; zeros mean count + 2 * ghost */
    uint64_t chunks[WELD_MOST_AXES]; /* zeros: follow the decomposition */
    const char *compress;            /* NULL, "none", "gzip:L" or "zstd:L" */
    bool new_step; /* the dataset has an unlimited first axis, to which this dump adds one step */
    bool add;      /* add to what is there */
};

/* BUFFER_BYTES bounds the memory for chunks being assembled; 0 means 256 MiB. <h5weld/mpi.h> has a
 * third way to open. */
WELD_API int weld_open(const char *path, enum weld_mode mode, size_t buffer_bytes,
                       struct weld_file **file, struct weld_error *err);
/* NAME is under the daemon's root. KEY_FILE may be NULL. */
WELD_API int weld_open_daemon(const char *address, const char *key_file, const char *name,
                              enum weld_mode mode, size_t buffer_bytes, struct weld_file **file,
                              struct weld_error *err);

/* Returns once ARRAY is free to change. If it fails, so will this dump's commit, on every rank. */
WELD_API int weld_put(struct weld_file *file, const struct weld_block *block, const void *array,
                      struct weld_error *err);
/* OBJECT is the path of a dataset or group; a group is made if there is neither. */
WELD_API int weld_set_attribute(struct weld_file *file, const char *object, const char *name,
                                enum weld_element element, const void *values, size_t count,
                                struct weld_error *err);
WELD_API int weld_set_text(struct weld_file *file, const char *object, const char *name,
                           const char *text, struct weld_error *err);

/* All ranks call it. Success means that the dump is on disk, and later dumps add to the same file.
 * After a failure the file is as it was, and the next dump begins afresh. */
WELD_API int weld_commit(struct weld_file *file, struct weld_error *err);
/* Between dumps, on all ranks: later ones go to another file. */
WELD_API int weld_switch(struct weld_file *file, const char *path, enum weld_mode mode,
                         struct weld_error *err);
/* The last commit's figures as JSON, valid until the next call on FILE; NULL before the first. */
WELD_API const char *weld_last_report(const struct weld_file *file);
/* All ranks call it. What was not committed is dropped. FILE may be NULL. */
WELD_API void weld_close(struct weld_file *file);

/* See weld_open_mpi. Communicators are Fortran's handles here, so that this header needs no MPI. */
WELD_API int weld_open_handle(int communicator, const char *path, enum weld_mode mode,
                              size_t buffer_bytes, struct weld_file **file, int *rest,
                              struct weld_error *err);

#ifdef __cplusplus
}
#endif

#endif
