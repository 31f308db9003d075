# Each target is a short seeded test, or with KPLANE_FUZZ=libFuzzer a program of clang's fuzzer.
find_package(ZLIB REQUIRED)

function(kplane_add_fuzz_target name cases)
  add_executable(fuzz_${name} ${name}.cpp fuzz.cpp)
  target_link_libraries(fuzz_${name} PRIVATE kplane_emulated kplane_internal ${ARGN})
  target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=getrlimit)
  if(KPLANE_FUZZ STREQUAL "libFuzzer")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE seeded.cpp)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${cases})
  endif()
endfunction()

kplane_add_fuzz_target(c_api 2000)
kplane_add_fuzz_target(loader 5000 ZLIB::ZLIB)

# The kernels are left out of the coverage: their loops would drown the paths through the guards.
if(KPLANE_FUZZ STREQUAL "libFuzzer")
  foreach(target IN ITEMS kplane_common fuzz_c_api fuzz_loader)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
endif()
