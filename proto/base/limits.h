/* Every limit on what h5weld takes. docs/limits.md states them for users. */
#ifndef WELD_LIMITS_H
#define WELD_LIMITS_H

#include <stdint.h>

constexpr uint64_t WELD_KIB = (uint64_t)1 << 10;
constexpr uint64_t WELD_MIB = (uint64_t)1 << 20;
constexpr uint64_t WELD_GIB = (uint64_t)1 << 30;

enum {
    WELD_MAX_RANK = 32,
    WELD_MAX_FILTERS = 32,
    WELD_MAX_FILTER_VALUES = 256,
    WELD_MAX_TYPE_DEPTH = 32,
    WELD_MAX_GROUP_DEPTH = 1000,
    WELD_MAX_INPUTS = 10000000,
    WELD_MAX_PROCESSES = 65536,
};

constexpr uint64_t WELD_DEFAULT_BUFFER_BYTES = 256 * WELD_MIB;
constexpr uint64_t WELD_MAX_CHUNK_BYTES = 4 * WELD_GIB - 1;
constexpr uint64_t WELD_MAX_ELEMENT_BYTES = 1 * WELD_GIB;
constexpr uint64_t WELD_MAX_ATTRIBUTE_BYTES = 1 * WELD_GIB;
constexpr uint64_t WELD_MAX_USER_BLOCK_BYTES = 1 * WELD_GIB;
constexpr uint64_t WELD_MAX_ALIGN_BYTES = 1 * WELD_GIB;
constexpr uint64_t WELD_MAX_LIST_BYTES = 1 * WELD_GIB;
constexpr uint64_t WELD_MAX_HEAD_BYTES = WELD_MAX_ATTRIBUTE_BYTES + 16 * WELD_MIB;
constexpr uint64_t WELD_MAX_PAYLOAD_BYTES = WELD_MAX_CHUNK_BYTES + 16 * WELD_MIB;

#endif
