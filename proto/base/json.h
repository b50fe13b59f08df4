/* What h5weld adds to Jansson. */
#ifndef WELD_JSON_H
#define WELD_JSON_H

#include <glib.h>
#include <jansson.h>

/* A name from a user or a file need not be UTF-8, and JSON must be. */
static inline json_t *weld_json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

#endif
