# libh5weld, shared and static, with its pkg-config and CMake files.
add_library(h5weld_shared SHARED $<TARGET_OBJECTS:weld_core>)
target_include_directories(h5weld_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(h5weld_shared PRIVATE weld_dependencies weld_hdf5)
target_link_options(h5weld_shared PRIVATE LINKER:--gc-sections LINKER:--as-needed
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(h5weld_shared PROPERTIES OUTPUT_NAME h5weld EXPORT_NAME h5weld VERSION ${PROJECT_VERSION}
                      SOVERSION 0 BUILD_RPATH "$ORIGIN" INSTALL_RPATH "$ORIGIN")
set_target_properties(weld_core PROPERTIES OUTPUT_NAME h5weld)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/h5weld)
install(TARGETS h5weld_shared EXPORT h5weld)
install(TARGETS weld_core)
install(DIRECTORY include/h5weld TYPE INCLUDE)
install(EXPORT h5weld NAMESPACE h5weld:: FILE h5weldConfig.cmake DESTINATION ${package_folder})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(h5weldConfigVersion.cmake COMPATIBILITY SameMinorVersion)

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(JOIN packages_LDFLAGS " " package_flags)
list(JOIN hdf5_LDFLAGS " " hdf5_flags)
configure_file(cmake/h5weld.pc.in h5weld.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/h5weldConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/h5weld.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
