# The kernels at AVX-512's width without its instructions, for machines that lack them. These units
# define the SSE2 tables, so the linker takes them in place of the static library's.
get_directory_property(precisions DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION precisions)
get_directory_property(kernel_units DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION kernel_units)
foreach(precision IN LISTS precisions)
  set(unit wide_${precision})
  get_target_property(definitions nearz_${precision}_sse2 COMPILE_DEFINITIONS)
  add_library(${unit} OBJECT ${kernel_units})
  target_include_directories(${unit} PRIVATE . ${PROJECT_SOURCE_DIR}/src
                                             ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${unit} PRIVATE ${definitions} VECTOR_BYTES=64)
  target_compile_options(${unit} PRIVATE -O1 -Wno-psabi)
  list(APPEND units ${unit})
endforeach()

set(NEARZ_TEST_THINNING 4)
foreach(name filter knn spaces tree)
  add_executable(wide_${name} ../test_${name}.c)
  target_compile_definitions(wide_${name} PRIVATE TEST_WIDE)
  target_link_libraries(wide_${name} PRIVATE ${units} test_support)
  add_run(${name}.wide wide_${name} sse2)
endforeach()
