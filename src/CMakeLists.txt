include_directories(${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})

# These flags must match the checks in base/cpu.c.
set(flags_avx2 -mavx2 -mbmi -mbmi2 -mfma -mf16c)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vnni)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(instruction_sets neon)
else()
  set(instruction_sets sse2 avx2 avx512)
endif()

file(GLOB sources CONFIGURE_DEPENDS */*.c)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "base/(os_posix|cgroup)\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "base/os_win32\\.c$")
endif()
add_library(nearz_common OBJECT ${sources})
target_include_directories(nearz_common PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
foreach(isa IN LISTS instruction_sets)
  if(NEARZ_INSTRUCTION_SETS AND NOT isa IN_LIST NEARZ_INSTRUCTION_SETS)
    list(REMOVE_ITEM instruction_sets ${isa})
    string(TOUPPER ${isa} isa)
    target_compile_definitions(nearz_common PRIVATE NZ_WITHOUT_${isa})
  endif()
endforeach()
if(NOT instruction_sets)
  message(FATAL_ERROR "NEARZ_INSTRUCTION_SETS names no instruction set of this architecture")
endif()

add_library(nearz_no_cuda OBJECT ${PROJECT_SOURCE_DIR}/cuda/absent.c)
set(objects $<TARGET_OBJECTS:nearz_common>
            $<TARGET_OBJECTS:$<IF:$<BOOL:${NEARZ_CUDA}>,nearz_cuda,nearz_no_cuda>>)
if(NEARZ_CUDA)
  get_target_property(runtime CUDA::cudart_static IMPORTED_LOCATION)
  set(cuda_libraries ${runtime} stdc++ ${CMAKE_DL_LIBS} rt)
  set(cuda_libraries ${cuda_libraries} PARENT_SCOPE)
endif()

# Unoptimised kernels are of no use, even in a debug build: every inlined copy keeps its own stack.
set(kernel_flags $<$<NOT:$<BOOL:${NEARZ_SANITIZE}>>:-O3>)

file(GLOB kernel_units CONFIGURE_DEPENDS kernels/units/*.c)
set(precisions single double mixed)
set(coord_bits 32 64 32)
set(real_bits 32 64 64)
foreach(isa IN LISTS instruction_sets)
  foreach(precision coord real IN ZIP_LISTS precisions coord_bits real_bits)
    set(variant nearz_${precision}_${isa})
    add_library(${variant} OBJECT ${kernel_units})
    target_compile_options(${variant} PRIVATE ${flags_${isa}} ${kernel_flags})
    target_compile_definitions(${variant} PRIVATE NZ_COORD_BITS=${coord} NZ_REAL_BITS=${real}
                                                  NZ_VARIANT=${precision}_${isa})
    list(APPEND objects $<TARGET_OBJECTS:${variant}>)
  endforeach()
endforeach()

add_library(nearz_shared SHARED ${objects})
add_library(nearz_static STATIC ${objects})
foreach(kind shared static)
  set_target_properties(nearz_${kind} PROPERTIES OUTPUT_NAME nearz LINKER_LANGUAGE C)
  target_include_directories(nearz_${kind} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(nearz_${kind} PRIVATE ${cuda_libraries} PUBLIC Threads::Threads m)
endforeach()
add_library(nearz::nearz ALIAS nearz_shared)
add_library(nearz::static ALIAS nearz_static)
set_target_properties(nearz_static PROPERTIES EXPORT_NAME static)
set_target_properties(nearz_shared PROPERTIES EXPORT_NAME nearz VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT APPLE)
  # The pool's threads outlive any dlclose.
  target_link_options(nearz_shared PRIVATE LINKER:-z,nodelete)
endif()
if(NEARZ_CUDA)
  # Neither CUDA's runtime nor C++'s templates are ours to export.
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: nearz_*; local: *; };")
  target_link_options(nearz_shared PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
endif()
