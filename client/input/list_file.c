/* A --from list. */
#include "client/input/list_file.h"
#include "proto/base/io.h"
#include "proto/base/limits.h"
#include <fcntl.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool read_text(const char *path, GString *text, struct weld_error *err)
{
    weld_fd fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char block[1 << 16];
    ssize_t size = -1;
    while (fd >= 0 && text->len <= WELD_MAX_LIST_BYTES &&
           (size = read(fd, block, sizeof block)) > 0)
        g_string_append_len(text, block, size);
    if (size != 0)
        return size < 0 ? weld_fail_errno(err, "read list")
                        : weld_fail(err, "the list is over the limit of 1 GiB");
    if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff")) {
        g_autofree char *converted =
            g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16", NULL, NULL, NULL);
        if (converted && *converted)
            g_string_assign(text, converted);
    }
    return strlen(text->str) == text->len ||
           weld_fail(err, "the list has NUL bytes; it must be text with one name a line, in UTF-8 "
                          "or in UTF-16 with a byte-order mark");
}

static bool exists(const char *path)
{
    return path && access(path, F_OK) == 0;
}

/* A name is taken as it stands if there is such a file; else as an editor may have changed it. */
static char *spelling_on_disk(const char *line)
{
    if (exists(line))
        return g_strdup(line);
    g_autofree char *bare = g_strstrip(g_strdup(line));
    size_t length = strlen(bare);
    if (!exists(bare) && length > 2 && bare[0] == '"' && bare[length - 1] == '"')
        ((char *)memmove(bare, bare + 1, length - 2))[length - 2] = '\0';
    g_autofree char *text = g_utf8_validate(bare, -1, NULL)
                                ? g_strdup(bare)
                                : g_convert(bare, -1, "UTF-8", "WINDOWS-1252", NULL, NULL, NULL);
    const GNormalizeMode forms[] = {G_NORMALIZE_NFC, G_NORMALIZE_NFD};
    for (size_t i = 0; text && !exists(bare) && i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *spelling = g_utf8_normalize(text, -1, forms[i]);
        if (exists(spelling))
            return g_steal_pointer(&spelling);
    }
    return g_steal_pointer(&bare);
}

bool weld_list_file_read(const char *path, GPtrArray *names, struct weld_error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_text(path, text, err))
        return weld_fail_in(err, "%s", path);
    char *rest = NULL;
    for (char *line = strtok_r(text->str, "\r\n", &rest); line;
         line = strtok_r(NULL, "\r\n", &rest)) {
        line += g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        if (line[strspn(line, " \t")])
            g_ptr_array_add(names, spelling_on_disk(line));
    }
    return true;
}
