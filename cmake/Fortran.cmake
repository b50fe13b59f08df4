# The Fortran module, in a library of its own so that C programs need no Fortran runtime.
if(CMAKE_Fortran_COMPILER_LOADED)
  add_library(h5weld_fortran STATIC fortran/h5weld.F90)
  target_link_libraries(h5weld_fortran PUBLIC h5weld_shared)
  target_include_directories(h5weld_fortran INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/fortran>)
  set_target_properties(h5weld_fortran PROPERTIES EXPORT_NAME fortran
                        Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/fortran)
  if(MPI_Fortran_HAVE_F08_MODULE)
    target_compile_definitions(h5weld_fortran PRIVATE H5WELD_MPI_F08)
    target_include_directories(h5weld_fortran PRIVATE ${MPI_Fortran_MODULE_DIR} ${MPI_Fortran_INCLUDE_DIRS})
  endif()
  install(TARGETS h5weld_fortran EXPORT h5weld)
  install(FILES ${PROJECT_BINARY_DIR}/fortran/h5weld.mod TYPE INCLUDE)
endif()
