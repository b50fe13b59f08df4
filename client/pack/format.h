/* The names in a packed file. docs/jobs.md describes it for users. */
#ifndef WELD_PACK_FORMAT_H
#define WELD_PACK_FORMAT_H

#define WELD_PACK_PATHS "paths"
#define WELD_PACK_DATA "data"
#define WELD_PACK_INDEX "index"
#define WELD_PACK_VIEWS "items"
#define WELD_PACK_COLUMNS "attributes" /* below it: items/ATTRIBUTE, and data/NAME/ATTRIBUTE */
#define WELD_PACK_PRESENT "present"    /* below it: data/NAME, and attributes/... */
#define WELD_PACK_REST "rest"

#endif
