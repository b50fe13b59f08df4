cmake_minimum_required(VERSION 4.4)
project(h5weld VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Combines thousands of HDF5 and netCDF-4 files into one")

if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "h5weld needs GCC 16, and this is ${CMAKE_C_COMPILER_VERSION}: set CC")
endif()

option(H5WELD_WERROR "Treat warnings as errors" OFF)
option(H5WELD_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(H5WELD_FORTRAN "Build the Fortran module if there is a compiler" ON)
option(H5WELD_STATIC_HDF5 "Link the program to static HDF5 if there is one: it is faster" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
add_compile_options(-Wall -Wextra -ffunction-sections
                    "$<$<COMPILE_LANGUAGE:C>:-Wshadow;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${H5WELD_WERROR})
if(H5WELD_SANITIZE)
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
  # The sanitizer calls dlopen itself, and only the old kind of run path reaches it.
  add_link_options(-fsanitize=address,undefined LINKER:--disable-new-dtags)
endif()

if(H5WELD_FORTRAN)
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
  endif()
endif()

include(GNUInstallDirs)
include(CTest)
include(cmake/Dependencies.cmake)

# Everything but the command line, compiled once for the program, the library and the tests.
# MPI code lives in launch/mpi, which is built on its own.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS proto/*.c client/*.c server/*.c launch/*.c)
list(FILTER core_sources EXCLUDE REGEX "/launch/mpi/[^/]*$")
add_library(weld_core STATIC ${core_sources})
target_include_directories(weld_core PUBLIC . include)
target_compile_definitions(weld_core PUBLIC _GNU_SOURCE H5WELD_VERSION="${PROJECT_VERSION}")
target_link_libraries(weld_core PUBLIC weld_dependencies)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(h5weld ${cli_sources})
target_link_libraries(h5weld PRIVATE weld_core weld_hdf5_fastest)
# Filter plugins must call this program's HDF5, also when it is linked statically. The MPI module is
# found through the run path, which is the same before installing: CMake would pad it with empty
# entries, which name the current folder.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(h5weld PROPERTIES ENABLE_EXPORTS ON BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN;$ORIGIN/${bin_to_lib}")

foreach(part Mpi Library Fortran Fuzz Install)
  include(cmake/${part}.cmake)
endforeach()
if(BUILD_TESTING)
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
