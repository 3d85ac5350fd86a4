cmake_minimum_required(VERSION 3.20)

file(STRINGS include/nearz/nearz.h version_line REGEX "^#define NEARZ_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(nearz VERSION ${version} DESCRIPTION "Exact nearest neighbours" LANGUAGES C)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM" OR CMAKE_C_SIMULATE_ID STREQUAL MSVC)
  message(FATAL_ERROR "nearz needs GCC or Clang, which on Windows must target MinGW. "
                      "MSVC can call the library but not compile it: see docs/installing.md")
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT SKBUILD)
  set(standalone ON)
else()
  set(standalone OFF)
endif()
option(NEARZ_INSTALL "Add install rules for the C library" ${standalone})
option(NEARZ_TESTS "Build the tests and the examples" ${standalone})
option(NEARZ_CUDA "Build the CUDA back end" OFF)
option(NEARZ_WERROR "Treat warnings as errors" OFF)
set(NEARZ_INSTRUCTION_SETS "" CACHE STRING "Compile kernels for only these, such as avx2;avx512")
set(NEARZ_KERNEL_OPTIMIZATION -O3 CACHE STRING "Kernels need optimizing even in a debug build")
set(NEARZ_KERNELS_FROM "" CACHE PATH "Take the compiled kernels from this other build folder")
set(NEARZ_SANITIZE "" CACHE STRING "A list for -fsanitize, such as address,undefined")
if(standalone AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT WIN32)
  set(THREADS_PREFER_PTHREAD_FLAG ON)
  find_package(Threads REQUIRED)
  set(system_libraries Threads::Threads m)
endif()
if(WIN32 AND standalone) # A program looks for its DLLs beside itself.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
include(GNUInstallDirs)

# The exactness contract rests on the first two flags, so they come after the user's own.
set(flags -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow
          $<$<BOOL:${NEARZ_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # GCC aligns the stack to only 16 bytes on Windows, yet spills AVX registers with aligned moves
  # (its bug 54412). The assembler makes those moves unaligned, which costs nothing where they fit.
  list(APPEND flags -Wa,-muse-unaligned-vector-move)
  # It also checks formats as Microsoft's old printf reads them, which _GNU_SOURCE has replaced.
  list(APPEND flags -Wno-format)
  add_link_options(-static) # so that none of MinGW's DLLs is needed
endif()
if(NEARZ_SANITIZE)
  list(APPEND flags -fsanitize=${NEARZ_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${NEARZ_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")

if(NEARZ_CUDA)
  # Later devices compile the code for 9.0 when they first load it.
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "CUDA architectures, from 80 on")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY None) # src/CMakeLists.txt names it, for C programs too.
  enable_language(CXX)
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  add_subdirectory(cuda)
endif()
add_subdirectory(src)
if(SKBUILD)
  add_subdirectory(python)
endif()
if(NEARZ_INSTALL)
  include(cmake/install.cmake)
endif()
if(NEARZ_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests/c)
  add_subdirectory(tests/cuda)
endif()
