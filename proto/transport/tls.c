/* TLS 1.3 with a pre-shared key. */
#include "proto/transport/tls.h"
#include "proto/base/io.h"
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <string.h>
#include <sys/socket.h>

enum { KEY_BYTES = 32, SHORTEST_SECRET = 16, LONGEST_SECRET = 4096, RECORD_BYTES = 16 << 10 };

/* One context serves a process, and OpenSSL's callbacks find the key here. */
static unsigned char key[KEY_BYTES];

static bool create_key(const char *path, struct weld_error *err)
{
    unsigned char random[KEY_BYTES];
    char text[2 * KEY_BYTES + 1];
    g_autofree char *folder = g_path_get_dirname(path), *draft = g_strconcat(path, ".XXXXXX", NULL);
    if (RAND_bytes(random, sizeof random) != 1 ||
        !OPENSSL_buf2hexstr_ex(text, sizeof text, NULL, random, sizeof random, '\0'))
        return weld_fail(err, "%s: no random numbers for a key", path);
    text[sizeof text - 1] = '\n';
    /* Of two daemons that start at once, one wins, and neither sees half a key. */
    weld_fd fd =
        g_mkdir_with_parents(folder, 0700) == 0 ? g_mkstemp_full(draft, O_WRONLY, 0600) : -1;
    bool ok = (fd >= 0 && weld_write_at(fd, text, sizeof text, 0) && fsync(fd) == 0 &&
               (link(draft, path) == 0 || errno == EEXIST)) ||
              weld_fail_errno(err, "%s: create key", path);
    unlink(draft);
    return ok;
}

static bool load_key(const char *key_file, bool create, struct weld_error *err)
{
    g_autofree char *path =
        key_file ? g_strdup(key_file)
                 : g_build_filename(g_get_home_dir(), ".config", "h5weld", "key", NULL);
    if (create && access(path, F_OK) != 0 && !create_key(path, err))
        return false;
    char secret[LONGEST_SECRET];
    weld_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, secret, sizeof secret);
    if (size < 0)
        return weld_fail_errno(err, "%s: read the daemon's key (see --key-file)", path);
    while (size > 0 && g_ascii_isspace(secret[size - 1]))
        size--;
    bool ok = size >= SHORTEST_SECRET && EVP_Digest(secret, size, key, NULL, EVP_sha256(), NULL);
    OPENSSL_cleanse(secret, sizeof secret);
    return ok || weld_fail(err, "%s: a key must have at least %d bytes", path, SHORTEST_SECRET);
}

static unsigned server_key(SSL *tls [[maybe_unused]], const char *identity [[maybe_unused]],
                           unsigned char *out, unsigned room)
{
    if (room < sizeof key)
        return 0;
    memcpy(out, key, sizeof key);
    return sizeof key;
}

static unsigned client_key(SSL *tls, const char *hint, char *identity, unsigned identity_room,
                           unsigned char *out, unsigned room)
{
    g_strlcpy(identity, "h5weld", identity_room);
    return server_key(tls, hint, out, room);
}

SSL_CTX *weld_tls_open(const char *key_file, bool server, struct weld_error *err)
{
    if (!load_key(key_file, server, err))
        return NULL;
    SSL_CTX *context = SSL_CTX_new(server ? TLS_server_method() : TLS_client_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") ||
        !SSL_CTX_set_num_tickets(context, 0)) {
        SSL_CTX_free(context);
        weld_error_set(err, WELD_CAUSE_GIVEN, "this OpenSSL offers no TLS 1.3");
        return NULL;
    }
    if (server) {
        SSL_CTX_set_psk_server_callback(context, server_key);
    } else {
        SSL_CTX_set_psk_client_callback(context, client_key);
        /* No certificate is trusted, so only a server that has the key passes. */
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    }
    return context;
}

static bool fail(const SSL *tls)
{
    int kind = SSL_get_error(tls, 0);
    bool protocol = kind == SSL_ERROR_SSL &&
                    ERR_GET_REASON(ERR_peek_error()) != SSL_R_UNEXPECTED_EOF_WHILE_READING;
    errno = protocol ? EPROTO : kind == SSL_ERROR_WANT_READ ? ETIMEDOUT : ECONNRESET;
    ERR_clear_error();
    return false;
}

/* Small parts share a record. A record never holds two frames, so polling the socket is enough. */
static bool send_parts(struct weld_channel *channel, const struct iovec *parts, int count)
{
    char record[RECORD_BYTES];
    size_t gathered = 0, written;
    for (int i = 0; i <= count; i++) {
        if (gathered > 0 && (i == count || gathered + parts[i].iov_len > sizeof record)) {
            if (!SSL_write_ex(channel->state, record, gathered, &written))
                return fail(channel->state);
            gathered = 0;
        }
        if (i == count || parts[i].iov_len == 0)
            continue;
        if (parts[i].iov_len <= sizeof record) {
            memcpy(record + gathered, parts[i].iov_base, parts[i].iov_len);
            gathered += parts[i].iov_len;
        } else if (!SSL_write_ex(channel->state, parts[i].iov_base, parts[i].iov_len, &written)) {
            return fail(channel->state);
        }
    }
    return true;
}

static bool receive(struct weld_channel *channel, void *out, size_t size)
{
    for (size_t done = 0, got; done < size; done += got)
        if (!SSL_read_ex(channel->state, (char *)out + done, size - done, &got))
            return fail(channel->state);
    return true;
}

static void close_tls(struct weld_channel *channel)
{
    SSL_free(channel->state);
}

static int send_quietly(BIO *socket, const char *bytes, int size)
{
    int sent = (int)send(GPOINTER_TO_INT(BIO_get_data(socket)), bytes, size, MSG_NOSIGNAL);
    BIO_clear_retry_flags(socket);
    if (sent < 0 && BIO_sock_should_retry(sent))
        BIO_set_retry_write(socket);
    return sent;
}

static int receive_some(BIO *socket, char *out, int size)
{
    int got = (int)recv(GPOINTER_TO_INT(BIO_get_data(socket)), out, size, 0);
    BIO_clear_retry_flags(socket);
    if (got < 0 && BIO_sock_should_retry(got))
        BIO_set_retry_read(socket);
    return got;
}

static long control(BIO *socket [[maybe_unused]], int command, long number [[maybe_unused]],
                    void *pointer [[maybe_unused]])
{
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's own socket raises SIGPIPE, which would end the library's caller. */
static BIO *quiet_socket(int fd)
{
    static BIO_METHOD *method;
    if (!method) {
        method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quiet socket");
        BIO_meth_set_write(method, send_quietly);
        BIO_meth_set_read(method, receive_some);
        BIO_meth_set_ctrl(method, control);
    }
    BIO *socket = BIO_new(method);
    BIO_set_data(socket, GINT_TO_POINTER(fd));
    BIO_set_init(socket, true);
    return socket;
}

void weld_tls_wrap(struct weld_channel *channel, SSL_CTX *context, bool server)
{
    static const struct weld_carrier carrier = {
        .send = send_parts, .receive = receive, .close = close_tls};
    channel->carrier = &carrier;
    channel->state = SSL_new(context);
    BIO *socket = quiet_socket(channel->fd);
    SSL_set_bio(channel->state, socket, socket);
    (server ? SSL_set_accept_state : SSL_set_connect_state)(channel->state);
}
