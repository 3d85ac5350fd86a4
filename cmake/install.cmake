include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nearz)
install(TARGETS nearz_shared nearz_static EXPORT nearz-targets)
if(WIN32)
  install(FILES ${PROJECT_BINARY_DIR}/src/nearz.def TYPE LIB)
endif()
install(DIRECTORY include/nearz TYPE INCLUDE)
install(EXPORT nearz-targets NAMESPACE nearz:: DESTINATION ${package_dir})
write_basic_package_version_file(nearz-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/nearz-config.cmake ${PROJECT_BINARY_DIR}/nearz-config-version.cmake
        DESTINATION ${package_dir})

# Paths are relative to the file itself, so that it holds under `cmake --install --prefix`.
file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM cuda_libraries PREPEND -l REGEX "^[^/]*$")
list(JOIN cuda_libraries " " cuda_flags)
configure_file(cmake/nearz.pc.in nearz.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/nearz.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
