# The libFuzzer target, which needs clang. tests/fuzz/run builds and runs it.
option(H5WELD_FUZZ "Build the fuzzer" OFF)
if(H5WELD_FUZZ)
  target_compile_options(weld_core PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(writer_fuzzer tests/fuzz/writer_fuzzer.c)
  target_link_libraries(writer_fuzzer PRIVATE weld_core weld_hdf5_fastest)
  target_link_options(writer_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  # This gives clang-tidy its flags.
  add_library(writer_fuzzer OBJECT EXCLUDE_FROM_ALL tests/fuzz/writer_fuzzer.c)
  target_link_libraries(writer_fuzzer PRIVATE weld_core)
endif()
