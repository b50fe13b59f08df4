/* Makes one attribute of the values that several inputs have. */
#ifndef WELD_ATTRIBUTE_RULES_H
#define WELD_ATTRIBUTE_RULES_H

#include "client/plan/tree.h"

struct weld_held {
    const struct weld_origin *origin;
    const struct weld_attribute *attribute;
};

/* One value for each input, along a new first axis; NULL if the values are too unlike. */
const struct weld_attribute *weld_attributes_stack(struct weld_job *job,
                                                   const struct weld_held *held, size_t count);

/* NULL, with a conflict recorded, if RULE cannot be applied. */
const struct weld_attribute *weld_attributes_combine(struct weld_job *job,
                                                     const struct weld_node *node,
                                                     const struct weld_rule *rule,
                                                     const struct weld_held *held, size_t count);

#endif
