# Compiles with the Clang that comes in PyPI's ziglang, which carries the headers and link stubs of
# Linux, macOS and Windows. ZIG_TARGET is for example x86_64-linux-gnu.2.17, aarch64-macos.11.0 or
# x86_64-windows-gnu.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG_TARGET)
string(REGEX MATCH "^([^-]+)-([a-z]+)" matched "${ZIG_TARGET}")
set(name_of_linux Linux)
set(name_of_macos Darwin)
set(name_of_windows Windows)
if(NOT name_of_${CMAKE_MATCH_2} STREQUAL CMAKE_HOST_SYSTEM_NAME)
  set(CMAKE_SYSTEM_NAME ${name_of_${CMAKE_MATCH_2}})
  set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_MATCH_1})
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Windows AND NOT CMAKE_HOST_WIN32)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
endif()

find_program(ZIG python-zig REQUIRED)
set(CMAKE_C_COMPILER ${ZIG} cc -target ${ZIG_TARGET})
set(CMAKE_RC_COMPILER ${ZIG})
set(CMAKE_INSTALL_NAME_TOOL ${ZIG}) # CMake insists on these two, but never runs them.
set(CMAKE_AR ${ZIG})
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/zig-rules.cmake)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
# Unlike Clang itself, zig adds debug information and checks unless it is told not to.
set(CMAKE_C_FLAGS_INIT "-g0 -fno-sanitize=undefined")
