# The program with its man page and completion, the manual, and the Debian package.
add_custom_command(TARGET h5weld POST_BUILD
  COMMAND h5weld --man-page > h5weld.1
  COMMAND h5weld --bash-completion > h5weld.bash)
install(TARGETS h5weld)
install(FILES ${PROJECT_BINARY_DIR}/h5weld.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/h5weld.bash RENAME h5weld
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md LICENSE CHANGELOG.md TYPE DOC)
install(DIRECTORY docs deploy examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The h5weld project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS mpich)
include(CPack)
