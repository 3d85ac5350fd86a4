find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

file(GLOB sources CONFIGURE_DEPENDS binding/*.c)
# scikit-build-core names no version for a free-threaded Python, which has no stable ABI.
if(SKBUILD_SABI_VERSION)
  set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()
Python_add_library(_core MODULE ${stable_abi} WITH_SOABI ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE nearz::static)
if(NOT APPLE)
  # Keeps this copy of the library apart from any other in the process.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core DESTINATION nearz)
