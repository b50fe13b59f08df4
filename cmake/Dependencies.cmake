# weld_dependencies: every library but HDF5's binary. weld_hdf5: shared HDF5.
# weld_hdf5_fastest: static HDF5 where there is one, else the shared one.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# Each is sought on its own, so that one in CMAKE_PREFIX_PATH is not taken from the system instead.
add_library(weld_packages INTERFACE)
option(H5WELD_LZF "Decode h5py's lzf filter without its plugin" ON)
if(H5WELD_LZF)
  set(lzf_package liblzf)
  target_compile_definitions(weld_packages INTERFACE H5WELD_LZF)
endif()
foreach(names glib-2.0 libuv "msgpack-c;msgpack" libdeflate libisal libzstd libxxhash jansson openssl
        libevent ${lzf_package})
  list(GET names 0 name)
  pkg_search_module(${name} REQUIRED IMPORTED_TARGET ${names})
  target_link_libraries(weld_packages INTERFACE PkgConfig::${name})
  list(APPEND packages_LDFLAGS ${${name}_LDFLAGS})
endforeach()

# Debian's plain "hdf5" may be an MPI build.
set(H5WELD_HDF5_PC hdf5-serial hdf5 CACHE STRING "pkg-config names or files to try for serial HDF5")
pkg_search_module(hdf5 REQUIRED IMPORTED_TARGET ${H5WELD_HDF5_PC})

add_library(weld_dependencies INTERFACE)
target_include_directories(weld_dependencies SYSTEM INTERFACE ${hdf5_INCLUDE_DIRS})
target_compile_definitions(weld_dependencies INTERFACE H5_USE_110_API H5Dread_chunk_vers=1)
target_link_libraries(weld_dependencies INTERFACE weld_packages Threads::Threads m ${CMAKE_DL_LIBS})

# As a dependency of the core, the chosen HDF5 follows it on the link line.
add_library(weld_hdf5 INTERFACE)
target_link_libraries(weld_hdf5 INTERFACE PkgConfig::hdf5)

add_library(weld_hdf5_fastest INTERFACE)
find_library(hdf5_archive libhdf5.a PATHS ${hdf5_LIBRARY_DIRS} NO_DEFAULT_PATH)
if(H5WELD_STATIC_HDF5 AND hdf5_archive)
  find_package(ZLIB REQUIRED)
  find_library(szip_library sz REQUIRED)
  target_link_libraries(weld_hdf5_fastest INTERFACE ${hdf5_archive} ZLIB::ZLIB ${szip_library} m)
else()
  target_link_libraries(weld_hdf5_fastest INTERFACE weld_hdf5)
endif()
