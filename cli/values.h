/* The values that options take. */
#ifndef WELD_CLI_VALUES_H
#define WELD_CLI_VALUES_H

#include "cli/options.h"

weld_parse_fn weld_parse_flag, weld_parse_text, weld_parse_another, weld_parse_names,
    weld_parse_count, weld_parse_size, weld_parse_align, weld_parse_axis, weld_parse_tolerance,
    weld_parse_lengths, weld_parse_widths, weld_parse_missing, weld_parse_overlap,
    weld_parse_grid_order, weld_parse_coordinate, weld_parse_compress, weld_parse_type,
    weld_parse_rule, weld_parse_fill, weld_parse_slice;

#endif
