# The same sources are compiled for the host in tests/cuda.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_source_files_properties(${sources} PROPERTIES LANGUAGE CUDA)
include_directories(. nvidia ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
# The exactness contract rests on the first three.
add_compile_options(--fmad=false --prec-sqrt=true --ftz=false --default-stream=legacy
                    --extended-lambda $<$<BOOL:${NEARZ_WERROR}>:--Werror=all-warnings>)

add_library(nearz_cuda OBJECT ${sources} nvidia/runtime.cu)
if(NEARZ_TESTS)
  # 8.6 holds the fewest blocks on a multiprocessor, which the launch bounds must allow for.
  add_library(nearz_ptx OBJECT search.cpp)
  set_target_properties(nearz_ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 86-virtual)
endif()
