# Each tests/FOLDER/*_test.c is a Criterion program; other C files in tests/support are shared.
pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC weld_core PkgConfig::criterion)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support weld_hdf5)
  add_test(NAME ${name} COMMAND ${name} --timeout 120)
endforeach()

if(TARGET h5weld_mpi)
  add_executable(put_scenarios library/put_scenarios.c)
  target_compile_definitions(put_scenarios PRIVATE _GNU_SOURCE)
  target_link_libraries(put_scenarios PRIVATE h5weld_shared MPI::MPI_C)
endif()

add_library(faults MODULE server/faults.c)
target_compile_definitions(faults PRIVATE _GNU_SOURCE)
set_target_properties(faults PROPERTIES COMPILE_OPTIONS -Wall LINK_OPTIONS "")

# Debian's own interpreter has its h5py and netCDF4; one beside an HDF5 in CMAKE_PREFIX_PATH may not.
find_program(H5WELD_PYTHON python3 HINTS /usr/bin NO_CMAKE_PATH REQUIRED)
add_test(NAME end_to_end COMMAND ${H5WELD_PYTHON} -m pytest -n auto -rs ${CMAKE_CURRENT_SOURCE_DIR})
# MPICH leaks, and the program leaves its memory to its exit. The Criterion suites do look for leaks.
set_tests_properties(end_to_end PROPERTIES TIMEOUT 1500
                     ENVIRONMENT "H5WELD_BUILD=${PROJECT_BINARY_DIR};ASAN_OPTIONS=detect_leaks=0")
