# kplane_emulated: the library with cuda/ built by the host compiler, over the emulator.

# What anything compiled against the stand-in cuda_runtime.h needs.
add_library(kplane_emulation INTERFACE)
target_include_directories(kplane_emulation INTERFACE . ${PROJECT_SOURCE_DIR}/cuda)
target_compile_definitions(kplane_emulation INTERFACE KPLANE_CUDA_ARCHITECTURES="emulated")
# `#pragma unroll` is for nvcc.
target_compile_options(kplane_emulation INTERFACE -Wno-unknown-pragmas
                       $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
kplane_add_library(kplane_emulated STATIC ${KPLANE_CUDA_SOURCES} ${sources})
target_link_libraries(kplane_emulated PUBLIC kplane_emulation)

# Source properties hold in this directory alone.
set_source_files_properties(${KPLANE_CUDA_SOURCES} PROPERTIES LANGUAGE CXX)
set_source_files_properties(${PROJECT_SOURCE_DIR}/cuda/cufft.cpp PROPERTIES
  COMPILE_DEFINITIONS "dlopen=emulator_dlopen;dlsym=emulator_dlsym")
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=(address|thread)")
  string(SUBSTRING ${CMAKE_MATCH_1} 0 1 initial)
  string(TOUPPER EMULATOR_${initial}SAN sanitizer)
  set_source_files_properties(blocks.cpp fibre.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-fno-sanitize=all" COMPILE_DEFINITIONS ${sanitizer})
  # The stand-in for cuFFT checks its own ranges, and is not what is being tested.
  set_source_files_properties(cufft.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
endif()

if(KPLANE_PYTHON)
  kplane_add_extension(kplane_emulated_core kplane_emulated)
  set_target_properties(kplane_emulated_core PROPERTIES OUTPUT_NAME _core)
endif()
