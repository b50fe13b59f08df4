/* Preloaded into h5weld by the tests: makes the Nth write or sync on its files go wrong.
 *
 * FAULT_KIND is "fail" (once), "full" (from then on), "kill" or "power"; FAULT_AT is N;
 * FAULT_COUNTER is a file in which all processes count. "power" first takes back some of the writes
 * that were not synced, chosen by FAULT_SEED. "background" fails syncs that are not on the main
 * thread. With "slow", every call waits FAULT_AT microseconds.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { SECTOR = 512, MOST_UNSYNCED = 1 << 16 };

static struct unsynced {
    int fd;
    off_t offset;
    size_t size;
    char before[SECTOR];
} unsynced[MOST_UNSYNCED];
static size_t unsynced_count;

static long number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool kind_is(const char *kind)
{
    const char *given = getenv("FAULT_KIND");
    return given && strcmp(given, kind) == 0;
}

static long count_call(void)
{
    static atomic_long *counter;
    const char *path = getenv("FAULT_COUNTER");
    if (!counter && path) {
        int fd = open(path, O_RDWR);
        counter = mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
    }
    return counter ? ++*counter : 0;
}

static void cut_power(void)
{
    unsigned seed = (unsigned)number("FAULT_SEED");
    while (unsynced_count-- > 0) {
        const struct unsynced *write = &unsynced[unsynced_count];
        if (seed == 0 || rand_r(&seed) % 2)
            syscall(SYS_pwrite64, write->fd, write->before, write->size, write->offset);
    }
}

static bool strikes(void)
{
    long call = count_call(), at = number("FAULT_AT");
    if (kind_is("slow"))
        return usleep((useconds_t)at) != 0;
    if (call == at && kind_is("power"))
        cut_power();
    if (call == at && (kind_is("kill") || kind_is("power")))
        kill(0, SIGKILL);
    errno = kind_is("full") ? ENOSPC : EIO;
    return at > 0 && (call == at || (call > at && kind_is("full")));
}

static void remember(int fd, size_t size, off_t offset)
{
    for (size_t part; size > 0 && unsynced_count < MOST_UNSYNCED;
         size -= part, offset += (off_t)part) {
        part = SECTOR - offset % SECTOR < (off_t)size ? (size_t)(SECTOR - offset % SECTOR) : size;
        struct unsynced *write = &unsynced[unsynced_count];
        *write = (struct unsynced){fd, offset, part, {0}};
        unsynced_count += pread(fd, write->before, part, offset) >= 0;
    }
}

static int sync_file(long call, int fd)
{
    if (strikes())
        return -1;
    size_t kept = 0;
    for (size_t i = 0; i < unsynced_count; i++)
        if (unsynced[i].fd != fd)
            unsynced[kept++] = unsynced[i];
    unsynced_count = kept;
    return (int)syscall(call, fd);
}

EXPORTED ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    if (strikes())
        return -1;
    if (kind_is("power"))
        remember(fd, n, offset);
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

EXPORTED int fsync(int fd)
{
    return sync_file(SYS_fsync, fd);
}

EXPORTED int fdatasync(int fildes)
{
    errno = EIO;
    if (kind_is("background") && gettid() != getpid())
        return -1;
    return sync_file(SYS_fdatasync, fildes);
}

EXPORTED int ftruncate(int fd, off_t length)
{
    return strikes() ? -1 : (int)syscall(SYS_ftruncate, fd, length);
}

EXPORTED int flock(int fd, int operation)
{
    errno = ENOLCK;
    return getenv("FAULT_NO_LOCKS") ? -1 : (int)syscall(SYS_flock, fd, operation);
}
