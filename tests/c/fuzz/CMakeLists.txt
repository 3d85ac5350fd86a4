# libFuzzer targets. Kernels are slow to compile, so only those of one instruction set are, and they
# stand in for the others. They get only the address checks: UBSan's would take Clang minutes.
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
    set(table nz_kernels_${precision})
    foreach(isa IN LISTS instruction_sets)
      if(NOT isa STREQUAL NEARZ_FUZZ)
        target_link_options(fuzz_${name} PRIVATE
                            LINKER:--defsym=${table}_${isa}=${table}_${NEARZ_FUZZ})
      endif()
    endforeach()
  endforeach()
endforeach()
