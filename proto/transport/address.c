/* Sockets by address. */
#include "proto/transport/address.h"
#include "proto/base/io.h"
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { CONNECT_SECONDS = 20, LOCAL_BUFFER_BYTES = 4 << 20 };

typedef struct addrinfo address_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(address_list, freeaddrinfo)

bool weld_address_is_local(const char *address)
{
    return strchr(address, '/') != NULL;
}

void weld_socket_tune(int fd)
{
    /* TCP sizes its own buffers; the option fails on other sockets. */
    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){LOCAL_BUFFER_BYTES}, sizeof(int));
}

static bool local_name(const char *address, struct sockaddr_un *name, struct weld_error *err)
{
    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    return g_strlcpy(name->sun_path, address, sizeof name->sun_path) < sizeof name->sun_path ||
           weld_fail(err, "%s: a socket's path may have at most %zu bytes", address,
                     sizeof name->sun_path - 1);
}

static address_list *resolve(const char *address, int flags, struct weld_error *err)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL)) {
        weld_error_set(err, WELD_CAUSE_USAGE,
                       "%s: an address is HOST:PORT, or a socket's path with a '/'", address);
        return NULL;
    }
    int brackets = address[0] == '[' && colon > address + 1;
    g_autofree char *host = g_strndup(address + brackets, colon - address - 2 * brackets);
    struct addrinfo *found = NULL;
    int status =
        getaddrinfo(*host ? host : NULL, colon + 1,
                    &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = flags}, &found);
    if (status != 0)
        weld_error_set(err, WELD_CAUSE_GIVEN, "%s: %s", address, gai_strerror(status));
    return found;
}

static int connect_to(const struct sockaddr *name, socklen_t size)
{
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_SECONDS, 0},
               sizeof(struct timeval));
    if (fd >= 0 && connect(fd, name, size) != 0) {
        int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
        close(fd);
        errno = cause;
        return -1;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){0}, sizeof(struct timeval));
    weld_socket_tune(fd);
    return fd;
}

int weld_address_connect(const char *address, struct weld_error *err)
{
    int fd = -1;
    struct sockaddr_un name;
    g_autoptr(address_list) found = NULL;
    if (weld_address_is_local(address) ? !local_name(address, &name, err)
                                       : !(found = resolve(address, 0, err)))
        return -1;
    if (!found)
        fd = connect_to((struct sockaddr *)&name, sizeof name);
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = connect_to(each->ai_addr, each->ai_addrlen);
    if (fd < 0)
        weld_error_set(err, WELD_CAUSE_ERRNO, "%s: connect", address);
    return fd;
}

static int listen_at(const char *address, const struct sockaddr *name, socklen_t size,
                     struct weld_error *err)
{
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    mode_t before = umask(0177);
    bool bound = fd >= 0 && bind(fd, name, size) == 0;
    umask(before);
    if (!bound || listen(fd, SOMAXCONN) != 0) {
        weld_error_set(err, WELD_CAUSE_ERRNO, "%s: listen", address);
        weld_fd_close(&fd);
    }
    return fd;
}

static int listen_locally(const char *address, struct weld_error *err)
{
    struct sockaddr_un name;
    struct stat about;
    if (!local_name(address, &name, err))
        return -1;
    /* A process that was killed leaves its socket behind. */
    if (lstat(address, &about) == 0 && S_ISSOCK(about.st_mode)) {
        weld_fd owner = connect_to((struct sockaddr *)&name, sizeof name);
        if (owner < 0 && errno == ECONNREFUSED)
            unlink(address);
    }
    return listen_at(address, (struct sockaddr *)&name, sizeof name, err);
}

static bool is_loopback(const struct sockaddr *name)
{
    if (name->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)name)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)name)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

int weld_address_listen(const char *address, bool loopback_only, char **bound,
                        struct weld_error *err)
{
    if (weld_address_is_local(address)) {
        int fd = listen_locally(address, err);
        *bound = fd >= 0 ? g_strdup(address) : NULL;
        return fd;
    }
    g_autoptr(address_list) found = resolve(address, loopback_only ? 0 : AI_PASSIVE, err);
    if (!found)
        return -1;
    /* Of several addresses for one name, clients are surest to have the IPv4 one. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found; each && chosen->ai_family != AF_INET;
         each = each->ai_next)
        chosen = each->ai_family == AF_INET ? each : chosen;
    if (loopback_only && !is_loopback(chosen->ai_addr)) {
        weld_error_set(err, WELD_CAUSE_USAGE,
                       "%s: the status socket binds to loopback only, such as 127.0.0.1", address);
        return -1;
    }
    int fd = listen_at(address, chosen->ai_addr, chosen->ai_addrlen, err);
    struct sockaddr_in6 name = {0}; /* the port lies at the same offset in both families */
    if (fd >= 0 && getsockname(fd, (struct sockaddr *)&name, &(socklen_t){sizeof name}) == 0)
        *bound = g_strdup_printf("%.*s:%d", (int)(strrchr(address, ':') - address), address,
                                 ntohs(name.sin6_port));
    return fd;
}
