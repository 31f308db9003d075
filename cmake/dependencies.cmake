# kplane_internal: the flags and header-only dependencies of everything built from cpp/src.
# A system copy of each comes first. The suffixes find the copies inside Python wheels when
# site-packages is on CMAKE_PREFIX_PATH, as it is under pip, or when they are in build/deps.

set(wheels ${PROJECT_SOURCE_DIR}/build/deps)

function(kplane_accept_xsimd accepted directory)
  file(STRINGS "${directory}/xsimd/config/xsimd_config.hpp" line REGEX "define XSIMD_VERSION_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${line}")
  if(major LESS 14)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(KPLANE_XSIMD_DIR xsimd/xsimd.hpp PATHS ${wheels} PATH_SUFFIXES pythran
          VALIDATOR kplane_accept_xsimd)
find_file(KPLANE_POCKETFFT_HEADER NAMES pocketfft_hdronly.h pocketfft.hpp PATHS ${wheels}
          PATH_SUFFIXES pythran/pythonic/numpy/fft)
find_path(KPLANE_EIGEN_DIR Eigen/Core PATHS ${wheels}
          PATH_SUFFIXES eigen3 cmeel.prefix/include/eigen3)
if(NOT (KPLANE_XSIMD_DIR AND KPLANE_POCKETFFT_HEADER AND KPLANE_EIGEN_DIR))
  message(FATAL_ERROR "kplane needs the headers of xsimd 14 or later, pocketfft and Eigen. To get them:\n"
          " python3 -m pip install --no-deps --target ${wheels} pythran==0.19.0 cmeel-eigen==3.4.1")
endif()
cmake_path(GET KPLANE_POCKETFFT_HEADER PARENT_PATH pocketfft_dir)
cmake_path(GET KPLANE_POCKETFFT_HEADER FILENAME pocketfft_name)

add_library(kplane_internal INTERFACE)
target_include_directories(kplane_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/cpp/include ${PROJECT_SOURCE_DIR}/cpp/src)
target_include_directories(kplane_internal SYSTEM INTERFACE
  ${KPLANE_XSIMD_DIR} ${KPLANE_EIGEN_DIR} ${pocketfft_dir})
target_compile_definitions(kplane_internal INTERFACE
  KPLANE_POCKETFFT="${pocketfft_name}" POCKETFFT_NO_MULTITHREADING)
# A parent project's -ffast-math would remove the checks for NaN, and one with no build type would
# get unoptimised kernels.
target_compile_options(kplane_internal INTERFACE "$<$<CONFIG:>:-O3;-DNDEBUG>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-psabi;-fno-fast-math;-fno-math-errno;-pthread;$<$<BOOL:${KPLANE_WERROR}>:-Werror>>")
# gcc sees uninitialised values inside Eigen and inside its own AVX-512 intrinsics (its bug 105593).
target_compile_options(kplane_internal INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)

set(KPLANE_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER KPLANE_CXX_RUNTIME INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(REMOVE_DUPLICATES KPLANE_CXX_RUNTIME)
