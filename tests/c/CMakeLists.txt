set(NEARZ_TEST_THINNING 1 CACHE STRING "Run about one in this many of the C tests' cases")
set(NEARZ_FUZZ "" CACHE STRING "Build the fuzz targets, with Clang, on this instruction set")

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_support PUBLIC $<$<BOOL:${CMAKE_CROSSCOMPILING}>:TEST_EMULATED>)
target_link_libraries(test_support PUBLIC nearz::static $<$<BOOL:${WIN32}>:pthread>)

function(add_run name program isa)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300
    ENVIRONMENT "NEARZ_ISA=${isa};NEARZ_TEST_THINNING=${NEARZ_TEST_THINNING}")
endfunction()

get_directory_property(instruction_sets DIRECTORY ${PROJECT_SOURCE_DIR}/src
                       DEFINITION instruction_sets)
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  list(REMOVE_ITEM programs test_cpus.c test_faults.c test_memory.c)
endif()
if(NOT WIN32)
  list(REMOVE_ITEM programs test_windows.c)
endif()
foreach(source IN LISTS programs)
  string(REGEX REPLACE "^test_(.*)\\.c$" "\\1" name ${source})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE test_support)
  foreach(isa IN LISTS instruction_sets)
    add_run(${name}.${isa} test_${name} ${isa})
  endforeach()
endforeach()
# These two differ from the instruction set before them only in the scan's filter.
if(avx2 IN_LIST instruction_sets)
  add_run(filter.avxvnni test_filter avxvnni)
elseif(neon IN_LIST instruction_sets)
  set(command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:test_filter>)
  list(TRANSFORM command REPLACE cortex-a72 cortex-a76)
  add_run(filter.neondot "${command}" neondot)
endif()
if(TARGET test_memory)
  target_link_options(test_memory PRIVATE LINKER:--wrap=malloc,--wrap=free,--wrap=nz_free_bytes)
  foreach(call access clock_gettime close fchmod fstat fsync mmap open pread pthread_create readlink
               rename stat write)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${call})
  endforeach()
endif()

add_executable(fingerprint fingerprint.c)
target_link_libraries(fingerprint PRIVATE test_support)

if(NEARZ_FUZZ)
  add_subdirectory(fuzz)
endif()

if(NOT NEARZ_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  if(sse2 IN_LIST instruction_sets)
    add_subdirectory(wide)
  endif()
  if(NEARZ_INSTALL AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_test(NAME install COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
      -DCC=${CMAKE_C_COMPILER} -DNM=${CMAKE_NM} -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
      -DGENERATOR=${CMAKE_GENERATOR} -DMAKE=${CMAKE_MAKE_PROGRAM} "-DCUDA_FLAGS=${cuda_flags}"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/install/run.cmake)
  endif()
endif()

# Runs the example on a file, and looks for a pattern in what it prints.
function(add_example_test name text k pattern)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.txt "${text}")
  add_test(NAME example.${name} COMMAND graph ${name}.txt ${k})
  set_tests_properties(example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

add_example_test(graph "0 0\n3,4\r\n\n 3, 4.5" 1
                 "^query,rank,neighbor,distance\n0,1,1,5\n1,1,2,0.5\n2,1,1,0.5\n$")
add_example_test(few_points "1\n3\n" 4 "distance\n0,1,1,2\n1,1,0,2\n$")
add_example_test(ragged "0 0\n1\n" 1 "^graph: row 1 [^\n]*\n$")
add_example_test(text "0 0\n1 one\n" 1 "^graph: row 1 [^\n]*\n$")
add_example_test(nan "0 0\n1 nan\n" 1 "^graph: points: row 1 has NaN")

# The program in the C guide, which must print what the guide says.
set(guide ${PROJECT_SOURCE_DIR}/docs/c.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guide})
file(READ ${guide} text)
string(REGEX MATCH "```c\n([^`]*)```\n\nIt prints `([^`]*)`" found "${text}")
set(promised "${CMAKE_MATCH_2}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/guide.c "${CMAKE_MATCH_1}")
add_executable(guide ${CMAKE_CURRENT_BINARY_DIR}/guide.c)
target_link_libraries(guide PRIVATE nearz::nearz)
add_test(NAME example.guide COMMAND guide)
set_tests_properties(example.guide PROPERTIES PASS_REGULAR_EXPRESSION "^${promised}\n$")
