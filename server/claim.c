/* A job's hold on its output. The redo log's file is also the lock by which jobs take turns. */
#include "server/claim.h"
#include "proto/base/counters.h"
#include "proto/base/io.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define MARK ".h5weld-"

enum { LOCK_WAIT_SECONDS = 10, LONGEST_NAME = 220 };

static char *scratch_path(const char *path, const char *suffix)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    if (strlen(name) > LONGEST_NAME)
        return g_strdup_printf("%s/.%.*s%08x" MARK "%s", folder, LONGEST_NAME, name,
                               g_str_hash(name), suffix);
    return g_strdup_printf("%s/.%s" MARK "%s", folder, name, suffix);
}

bool weld_output_is_scratch(const char *base_name)
{
    return base_name[0] == '.' && strstr(base_name, MARK);
}

char *weld_output_of_log(const char *base_name)
{
    if (base_name[0] != '.' || !g_str_has_suffix(base_name + 1, MARK "log"))
        return NULL;
    return g_strndup(base_name + 1, strlen(base_name + 1) - strlen(MARK "log"));
}

static bool is_below(const char *root, const char *path)
{
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);
    return strncmp(path, root, length) == 0 && path[length] == '/';
}

char *weld_claim_resolve(const char *root, const char *name, struct weld_error *err)
{
    g_autofree char *given = root ? g_build_filename(root, name, NULL) : g_strdup(name);
    g_autofree char *folder = g_path_get_dirname(given), *base = g_path_get_basename(given);
    g_autofree char *plain = g_canonicalize_filename(given, NULL);
    g_autofree char *path = realpath(given, NULL), *real_folder = realpath(folder, NULL);
    int cause = errno;
    if (!path && real_folder)
        path = g_build_filename(real_folder, base, NULL);
    if (root &&
        (g_path_is_absolute(name) || !is_below(root, plain) || (path && !is_below(root, path))))
        weld_error_set(err, WELD_CAUSE_GIVEN,
                       "the name must be relative and stay inside the daemon's root");
    else if (!path)
        weld_error_set(err, WELD_CAUSE_GIVEN, "its folder: %s", g_strerror(cause));
    else if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        weld_error_set(err, WELD_CAUSE_GIVEN, "is a symbolic link that leads nowhere");
    else if (weld_output_is_scratch(base))
        weld_error_set(err, WELD_CAUSE_GIVEN, "such names are kept for h5weld's temporary files");
    else
        return g_steal_pointer(&path);
    return NULL;
}

static bool sync_folder(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    weld_fd fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* A folder may be writable and not readable; some file systems cannot sync one. */
    return fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL;
}

static bool do_without_locks(const struct weld_claim *claim, int cause, struct weld_error *err)
{
    return claim->in_daemon || weld_fail(err,
                                         "cannot be locked here (%s), so only a daemon can append "
                                         "to it or recover it; start one, and use --to",
                                         g_strerror(cause));
}

static bool lock_output(const struct weld_claim *claim, int fd, int how, struct weld_error *err)
{
    uint64_t deadline_ns = weld_now_ns() + LOCK_WAIT_SECONDS * UINT64_C(1000000000);
    while (flock(fd, how | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return do_without_locks(claim, errno, err);
        if (weld_now_ns() > deadline_ns)
            return weld_fail(err, "another program has kept it open for %d s; close it there",
                             LOCK_WAIT_SECONDS);
        g_usleep(10000);
    }
    return true;
}

static bool still_named(int fd, const char *path)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

/* Opens and locks the log. Leaves log_fd at -1 if there is none and CREATE is not set, or if
 * another job has it and WAIT is not set. */
static bool take_turn(struct weld_claim *claim, bool create, bool wait, struct weld_error *err)
{
    for (;;) {
        weld_fd fd =
            open(claim->log_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (create ? O_CREAT : 0), 0666);
        if (fd < 0)
            return (!create && errno == ENOENT) ||
                   weld_fail_errno(err, "cannot write in its folder");
        int locked = flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB));
        if (locked != 0 && errno == EWOULDBLOCK)
            return true;
        if (locked != 0 && errno == EINTR)
            continue;
        int cause = errno;
        /* The job before may have removed the log while this one waited. */
        if (!still_named(fd, claim->log_path))
            continue;
        claim->redo.committed =
            lseek(fd, 0, SEEK_END) > 0; /* so that a failure keeps another job's log */
        claim->redo.log_fd = fd;
        fd = -1;
        return locked == 0 || !(claim->flags & WELD_APPEND) || do_without_locks(claim, cause, err);
    }
}

static bool undo(struct weld_claim *claim, struct weld_redo *redo)
{
    if (redo->in_place)
        return !weld_redo_output_unchanged(redo) ||
               (ftruncate(redo->output_fd, (off_t)redo->old_bytes) == 0 &&
                fdatasync(redo->output_fd) == 0);
    g_autofree char *temporary = scratch_path(claim->path, redo->suffix);
    return unlink(temporary) == 0 || errno == ENOENT;
}

/* Finishes or undoes what the log tells of, and empties it. */
static bool settle(struct weld_claim *claim, bool *changed, struct weld_error *err)
{
    struct weld_redo earlier = {.log_fd = claim->redo.log_fd};
    if (!weld_redo_load(&earlier, err))
        return false;
    weld_fd fd = earlier.in_place ? open(claim->path, O_RDWR | O_CLOEXEC) : -1;
    earlier.output_fd = fd;
    if (earlier.in_place && fd < 0 && errno != ENOENT)
        return weld_fail_errno(err, "recover");
    if (fd >= 0 && !lock_output(claim, fd, earlier.committed ? LOCK_EX : LOCK_SH, err))
        return false;
    if (fd >= 0 && earlier.committed && !weld_redo_check(&earlier, err)) {
        g_autofree char *cause = g_strdup(err->message);
        return weld_fail(err, "%s; to keep it as it is, remove %s", cause, claim->log_path);
    }
    *changed = earlier.begun;
    if (earlier.begun &&
        (!(fd >= 0 && earlier.committed ? weld_redo_apply(&earlier) : undo(claim, &earlier)) ||
         (earlier.in_place &&
          (ftruncate(earlier.log_fd, 0) != 0 || fdatasync(earlier.log_fd) != 0))))
        return weld_fail_errno(err, "recover");
    claim->redo.committed = false;
    return true;
}

static void claim_init(struct weld_claim *claim, const char *path, uint64_t flags, bool in_daemon)
{
    *claim = (struct weld_claim){.path = g_strdup(path),
                                 .log_path = scratch_path(path, "log"),
                                 .old_fd = -1,
                                 .new_fd = -1,
                                 .flags = flags,
                                 .in_daemon = in_daemon,
                                 .redo.log_fd = -1};
}

bool weld_output_recover(const char *path, enum weld_recovery why, bool *changed,
                         struct weld_error *err)
{
    struct weld_claim claim;
    claim_init(&claim, path, 0, why == WELD_RECOVER_IN_DAEMON);
    *changed = false;
    bool ok = take_turn(&claim, false, why == WELD_RECOVER_ON_REQUEST, err) &&
              (claim.redo.log_fd < 0 || settle(&claim, changed, err));
    weld_claim_release(&claim);
    return ok;
}

static bool open_old(struct weld_claim *claim, struct weld_error *err)
{
    bool appends = (claim->flags & (WELD_APPEND | WELD_LOOK)) == WELD_APPEND;
    struct stat about;
    if (stat(claim->path, &about) != 0)
        return errno == ENOENT || weld_fail_errno(err, "open");
    if (!S_ISREG(about.st_mode))
        return weld_fail(err, "is not a regular file");
    if (!(claim->flags & (WELD_FORCE | WELD_APPEND | WELD_LOOK)))
        return weld_fail(err, "exists; replace it with --force, or add to it with --append");
    claim->old_fd = open(claim->path, (appends ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW);
    if (claim->old_fd < 0)
        return weld_fail_errno(err, "open");
    if (appends && !lock_output(claim, claim->old_fd, LOCK_SH, err))
        return false;
    claim->opened.exists = true;
    claim->opened.size_bytes = lseek(claim->old_fd, 0, SEEK_END);
    return true;
}

bool weld_claim_take(struct weld_claim *claim, const char *path, uint64_t flags, bool in_daemon,
                     struct weld_error *err)
{
    bool changed;
    claim_init(claim, path, flags, in_daemon);
    if (!take_turn(claim, !(flags & WELD_LOOK), true, err) ||
        (claim->redo.log_fd >= 0 && !settle(claim, &changed, err)) || !open_old(claim, err))
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    struct statvfs disk;
    bool known = statvfs(folder, &disk) == 0 && disk.f_blocks > 0;
    claim->opened.free_bytes = known ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
    return true;
}

int weld_claim_begin(struct weld_claim *claim, bool in_place, struct weld_error *err)
{
    struct weld_redo *redo = &claim->redo;
    redo->in_place = in_place;
    redo->output_fd = claim->old_fd;
    redo->old_bytes = claim->opened.size_bytes;
    g_snprintf(redo->suffix, sizeof redo->suffix, "%08x", g_random_int() ^ (unsigned)getpid());
    bool ok = weld_redo_begin(redo) && (!in_place || sync_folder(claim->path));
    if (ok && !in_place) {
        claim->temporary_path = scratch_path(claim->path, redo->suffix);
        claim->new_fd = open(claim->temporary_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        struct stat old;
        ok = claim->new_fd >= 0;
        /* What was private stays private. A file system without modes may refuse. */
        if (ok && claim->old_fd >= 0 && fstat(claim->old_fd, &old) == 0)
            fchmod(claim->new_fd, (old.st_mode & 0777) | S_IRUSR | S_IWUSR);
    }
    if (!ok)
        weld_error_set(err, WELD_CAUSE_ERRNO, "create");
    return !ok ? -1 : in_place ? claim->old_fd : claim->new_fd;
}

static bool commit_new(struct weld_claim *claim, uint64_t size_bytes, struct weld_error *err)
{
    if (ftruncate(claim->new_fd, (off_t)size_bytes) != 0 || fsync(claim->new_fd) != 0)
        return weld_fail_errno(err, "write");
    if (!claim->opened.exists && !(claim->flags & WELD_FORCE) && access(claim->path, F_OK) == 0)
        return weld_fail(err, "another program created it while the job ran");
    if (rename(claim->temporary_path, claim->path) != 0)
        return weld_fail_errno(err, "rename");
    claim->redo.begun = false;
    if (sync_folder(claim->path))
        return true;
    weld_error_set(err, WELD_CAUSE_ERRNO,
                   claim->opened.exists ? "was replaced, but its folder could not be synced"
                                        : "sync its folder");
    if (!claim->opened.exists)
        unlink(claim->path);
    return false;
}

static bool commit_in_place(struct weld_claim *claim, uint64_t size_bytes, struct weld_error *err)
{
    struct weld_redo *redo = &claim->redo;
    if (!weld_redo_prepare(redo, size_bytes))
        return weld_fail_errno(err, "write");
    /* A failed attempt drops the shared lock, so another writer may have come in between. */
    if (!lock_output(claim, claim->old_fd, LOCK_EX, err))
        return false;
    if (!weld_redo_output_unchanged(redo) || !still_named(claim->old_fd, claim->path) ||
        !still_named(redo->log_fd, claim->log_path) ||
        (uint64_t)lseek(claim->old_fd, 0, SEEK_END) != MAX(size_bytes, redo->old_bytes))
        return weld_fail(err, "another program changed it while the job ran");
    if (!weld_redo_commit(redo) || !weld_redo_apply(redo))
        return weld_fail_errno(
            err, redo->committed
                     ? "the commit was cut short, and `h5weld recover` finishes it; write"
                     : "write");
    redo->begun = redo->committed = false;
    /* A log that came back after a power cut would take later changes for damage. */
    unlink(claim->log_path);
    sync_folder(claim->path);
    weld_fd_close(&claim->old_fd);
    weld_fd_close(&redo->log_fd);
    return true;
}

bool weld_claim_commit(struct weld_claim *claim, uint64_t size_bytes, struct weld_error *err)
{
    return (claim->redo.in_place ? commit_in_place : commit_new)(claim, size_bytes, err);
}

void weld_claim_release(struct weld_claim *claim)
{
    if (!claim->path)
        return;
    struct weld_redo *redo = &claim->redo;
    if (redo->log_fd >= 0 && !redo->committed && (!redo->begun || undo(claim, redo)))
        unlink(claim->log_path);
    weld_fd_close(&claim->new_fd);
    weld_fd_close(&claim->old_fd);
    weld_fd_close(&redo->log_fd);
    weld_redo_fini(redo);
    g_free(claim->log_path);
    g_free(claim->temporary_path);
    g_clear_pointer(&claim->path, g_free);
}
