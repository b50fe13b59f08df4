/* How a connection to a daemon begins. */
#include "proto/transport/hello.h"
#include "proto/transport/address.h"
#include "proto/transport/tls.h"
#include "proto/wire/message.h"
#include <errno.h>
#include <sys/socket.h>

enum { WELCOME_SECONDS = 30 };

static void limit_receiving(int fd, int seconds)
{
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){seconds, 0}, sizeof(struct timeval));
}

bool weld_hello_connect(const char *address, const char *key_file, const struct weld_hello *hello,
                        struct weld_channel *channel, struct weld_error *err)
{
    *channel = (struct weld_channel){.fd = weld_address_connect(address, err)};
    if (channel->fd < 0)
        return false;
    if (!weld_address_is_local(address)) {
        SSL_CTX *context = weld_tls_open(key_file, false, err);
        if (!context)
            return false;
        weld_tls_wrap(channel, context, false);
        SSL_CTX_free(context);
    }
    g_autoptr(GString) head = g_string_new(NULL);
    g_auto(weld_frame) answer = {0};
    weld_put_uint(head, WELD_PROTOCOL_VERSION);
    weld_put_text(head, hello->job);
    weld_put_text(head, hello->output);
    weld_put_uints(head, (hsize_t[]){hello->readers, hello->reader + 1, hello->one_writer}, 3);
    limit_receiving(channel->fd, WELCOME_SECONDS);
    if (!weld_channel_send(channel, WELD_FRAME_HELLO, head) ||
        !weld_channel_receive(channel, &answer)) {
        if (errno == EPROTO)
            return weld_fail(err,
                             "%s: TLS failed: the key is not the daemon's (see --key-file), or "
                             "this is no h5weld daemon",
                             address);
        return weld_fail_errno(err, "%s: no h5weld daemon answers", address);
    }
    limit_receiving(channel->fd, 0);
    if (answer.type == WELD_FRAME_WELCOME)
        return true;
    weld_get_failure(&answer, err);
    return weld_fail_in(err, "%s", address);
}

bool weld_get_hello(struct weld_bytes head, struct weld_hello *hello, struct weld_error *err)
{
    struct weld_cursor in = weld_cursor_on(head);
    uint64_t version = weld_get_uint(&in);
    if (!in.bad && version != WELD_PROTOCOL_VERSION)
        return weld_fail(err,
                         "the daemon speaks protocol version %d, and this client version %" PRIu64
                         "; use one h5weld for both",
                         WELD_PROTOCOL_VERSION, version);
    hello->job = weld_get_text(&in);
    hello->output = weld_get_text(&in);
    hello->readers = (int)weld_get_up_to(&in, WELD_MAX_PROCESSES);
    hello->reader = (int)weld_get_up_to(&in, hello->readers) - 1;
    hello->one_writer = weld_get_uint(&in);
    return (!in.bad && hello->readers > 0) || weld_fail(err, "malformed frame");
}
