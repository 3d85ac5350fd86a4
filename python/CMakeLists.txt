find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

file(GLOB sources CONFIGURE_DEPENDS binding/*.c)
Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${sources})
target_link_libraries(_core PRIVATE nearz::static)
if(NOT APPLE)
  # Keeps this copy of the library apart from any other in the process.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
install(TARGETS _core DESTINATION nearz)
