# A separate project, which run.cmake builds against an installed nearz.
cmake_minimum_required(VERSION 3.20)
project(consumer C)

find_package(nearz REQUIRED)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Werror)

add_executable(with_shared consumer.c)
target_link_libraries(with_shared PRIVATE nearz::nearz)
add_executable(with_static consumer.c)
target_link_libraries(with_static PRIVATE nearz::static)
