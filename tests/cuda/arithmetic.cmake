# Every step of a distance must name its rounding, which also forbids the assembler to fuse it.
cmake_minimum_required(VERSION 3.20)

file(READ ${PTX} text)
foreach(step sub add mul sqrt)
  foreach(type f32 f64)
    if(NOT text MATCHES "${step}\\.rn\\.${type}")
      message(FATAL_ERROR "${PTX} has no ${step}.rn.${type}")
    endif()
  endforeach()
endforeach()
if(text MATCHES "[ \t](fma\\.|(mad|add|sub|mul)\\.f(32|64)|[a-z.]+\\.(ftz|approx))[^;]*")
  message(FATAL_ERROR "${PTX} has ${CMAKE_MATCH_0}")
endif()

# The assembler for this architecture refuses to keep more than 16 blocks resident.
string(REGEX MATCHALL "\\.minnctapersm [0-9]+" bounds "${text}")
list(TRANSFORM bounds REPLACE "[^0-9]" "")
list(SORT bounds COMPARE NATURAL)
list(GET bounds -1 most)
if(most GREATER 16)
  message(FATAL_ERROR "${PTX} asks for ${most} resident blocks")
endif()
