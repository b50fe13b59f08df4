/* Hints for the loops that must run as vector code. */
#ifndef WELD_VECTOR_H
#define WELD_VECTOR_H

#ifdef __x86_64__
#define WELD_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define WELD_VECTORISED
#endif

/* Before a loop in which no step reads what another writes. */
#ifdef __clang__
#define WELD_INDEPENDENT_STEPS
#else
#define WELD_INDEPENDENT_STEPS _Pragma("GCC ivdep")
#endif

#endif
