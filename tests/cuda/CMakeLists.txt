# Tests named cuda.emulated.* run the kernels on the host, and cuda.device.* skip without a GPU.
add_library(gpu_support OBJECT gpu.c)
target_link_libraries(gpu_support PUBLIC test_support)

function(add_cuda_test name source)
  string(REPLACE . _ program cuda.${name})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE gpu_support test_support ${ARGN})
  add_run(cuda.${name} ${program} "")
endfunction()

add_cuda_test(unavailable test_unavailable.c)
target_compile_definitions(cuda_unavailable PRIVATE $<$<BOOL:${NEARZ_CUDA}>:TEST_WITH_CUDA>)
set_property(TEST cuda.unavailable APPEND PROPERTY ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
if(NOT NEARZ_CUDA)
  return()
endif()

# These objects define the back end, so the linker takes them in place of the static library's.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cpp emulated/*.cpp)
add_library(emulated OBJECT ${sources})
target_include_directories(emulated PRIVATE emulated ${PROJECT_SOURCE_DIR}/cuda
                           ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(emulated PRIVATE -O2)
set_target_properties(emulated PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)

foreach(name answers refusals)
  add_cuda_test(device.${name} test_${name}.c)
  add_cuda_test(emulated.${name} test_${name}.c emulated)
endforeach()
add_cuda_test(emulated.resources test_resources.c emulated)

# The host cannot show how a GPU rounds, so the assembly is read instead.
add_test(NAME cuda.arithmetic COMMAND ${CMAKE_COMMAND} -DPTX=$<TARGET_OBJECTS:nearz_ptx>
         -P ${CMAKE_CURRENT_SOURCE_DIR}/arithmetic.cmake)

# The Python package over the emulated devices, if the interpreter can run its tests.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND AND NOT NEARZ_SANITIZE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import hypothesis, pyarrow, pytest, scipy, tqdm"
                  RESULT_VARIABLE lacks_packages ERROR_QUIET)
endif()
if(NOT lacks_packages STREQUAL 0)
  add_test(NAME cuda.emulated.python COMMAND ${CMAKE_COMMAND} -E echo
           "skipped: it needs an unsanitized build, and a Python with the test packages")
  set_tests_properties(cuda.emulated.python PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
file(GLOB binding CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/binding/*.c)
Python_add_library(emulated_core MODULE WITH_SOABI ${binding})
target_include_directories(emulated_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_core PRIVATE emulated nearz::static)
set_target_properties(emulated_core PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY ${site}/nearz)
file(GLOB package CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/nearz/*)
foreach(entry IN LISTS package)
  get_filename_component(name ${entry} NAME)
  file(MAKE_DIRECTORY ${site}/nearz)
  file(CREATE_LINK ${entry} ${site}/nearz/${name} SYMBOLIC)
endforeach()
add_test(NAME cuda.emulated.python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND ${Python_EXECUTABLE} -B -m pytest -ra tests/python/test_cuda.py)
set_tests_properties(cuda.emulated.python PROPERTIES
                     ENVIRONMENT "PYTHONPATH=${site};NEARZ_TEST_NEEDS_CUDA=1")
