# The CUDA back end is built wherever nvcc is found. Its runtime is linked statically and cuFFT is
# loaded on first use, so the result still runs on a machine that has neither.
file(GLOB KPLANE_CUDA_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cpp ${PROJECT_SOURCE_DIR}/cuda/*.cu)

set(KPLANE_HAS_CUDA OFF)
if(KPLANE_CUDA AND NOT CMAKE_CROSSCOMPILING)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(KPLANE_CUDA AND CMAKE_CUDA_COMPILER)
  set(KPLANE_HAS_CUDA ON)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES all-major)  # with PTX for the newest
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  find_library(KPLANE_CUDART cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
endif()

function(kplane_use_nvcc target)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/cuda/runtime.cpp APPEND PROPERTY COMPILE_DEFINITIONS
               KPLANE_CUDA_ARCHITECTURES="${architectures}")
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  set(flags --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra,-Wno-unknown-pragmas)
  if(KPLANE_WERROR)
    list(APPEND flags -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endfunction()
