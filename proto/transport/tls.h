/* TLS 1.3 with a pre-shared key, by OpenSSL. */
#ifndef WELD_TLS_H
#define WELD_TLS_H

#include "proto/transport/channel.h"
#include <openssl/ssl.h>

/* KEY_FILE may be NULL for the default. A server creates it if it is absent. NULL on failure. */
SSL_CTX *weld_tls_open(const char *key_file, bool server, struct weld_error *err);

/* From now on CHANNEL's frames travel in TLS; the handshake comes with the first of them.
 * channel->state is the SSL. */
void weld_tls_wrap(struct weld_channel *channel, SSL_CTX *context, bool server);

#endif
