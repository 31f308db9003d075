# The instruction sets of cpp/src/cpu/isa.hpp, narrowest first, and their compiler flags.
set(KPLANE_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND KPLANE_ISAS avx2 avx512)
endif()
set(KPLANE_FLAGS_baseline "")
# Below -O2, gcc leaves out vzeroupper unless asked, and the baseline code that follows crawls.
set(KPLANE_FLAGS_avx2 -mavx2 -mfma -mbmi2 -mvzeroupper)
set(KPLANE_FLAGS_avx512 ${KPLANE_FLAGS_avx2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl
    -mprefer-vector-width=512)

# Makes the objects kplane_<isa> for each instruction set.
function(kplane_compile_kernels)
  # A source's options come last. With clang, the target's -fno-fast-math would undo this one.
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
  foreach(isa IN LISTS KPLANE_ISAS)
    add_library(kplane_${isa} OBJECT ${ARGN})
    target_link_libraries(kplane_${isa} PRIVATE kplane_internal)
    target_compile_definitions(kplane_${isa} PRIVATE KPLANE_ISA=${isa})
    target_compile_options(kplane_${isa} PRIVATE ${KPLANE_FLAGS_${isa}})
  endforeach()
endfunction()

# A whole library, with these sources as its device back end. The kernels come last and narrowest
# first, so that the linker keeps the narrowest copy of a shared inline function.
function(kplane_add_library target type)
  add_library(${target} ${type} $<TARGET_OBJECTS:kplane_common> ${ARGN})
  foreach(isa IN LISTS KPLANE_ISAS)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:kplane_${isa}>)
  endforeach()
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
  target_link_libraries(${target} PRIVATE $<BUILD_LOCAL_INTERFACE:kplane_internal> pthread)
endfunction()
