# libFuzzer targets. Kernels get only the address checks: UBSan's would take Clang minutes.
get_directory_property(precisions DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION precisions)
target_compile_options(nearz_common PRIVATE -fsanitize=fuzzer-no-link)
foreach(precision IN LISTS precisions)
  target_compile_options(nearz_${precision}_${NEARZ_FUZZ} PRIVATE -fno-sanitize=all -fsanitize=address)
endforeach()

add_library(fuzz_support OBJECT ${support})
target_include_directories(fuzz_support PUBLIC .. ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz_support PRIVATE TEST_FUZZING)

foreach(name calls loader)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support nearz_common nearz_no_cuda
                                             Threads::Threads m)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  foreach(precision IN LISTS precisions)
    target_link_libraries(fuzz_${name} PRIVATE nearz_${precision}_${NEARZ_FUZZ})
    endforeach()
endforeach()
