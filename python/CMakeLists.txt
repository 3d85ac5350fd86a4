find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

file(GLOB sources CONFIGURE_DEPENDS binding/*.c)
# scikit-build-core names no version for a free-threaded Python, which has no stable ABI.
if(SKBUILD_SABI_VERSION)
  set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()
Python_add_library(_core MODULE ${stable_abi} WITH_SOABI ${sources})
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE nearz::static)
if(WIN32)
  target_compile_definitions(_core PRIVATE MS_WIN64=) # Older Pythons define it for MSVC only.
  if(Python_SOABI MATCHES "^cp[0-9]+t") # Windows' pyconfig.h does not say that there is no GIL.
    target_compile_definitions(_core PRIVATE Py_GIL_DISABLED=1)
  endif()
elseif(NOT APPLE)
  # Keeps this copy of the library apart from any other in the process.
  file(CONFIGURE OUTPUT exports.map
       CONTENT "{ global: PyInit__core; nearz_python_binding; local: *; };")
  target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endif()
install(TARGETS _core DESTINATION nearz)
