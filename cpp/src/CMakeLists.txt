# Files under cpu/kernels are compiled once for each instruction set, and all others once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cpu/kernels/*.cpp)
list(REMOVE_ITEM sources ${kernels})
list(FILTER sources EXCLUDE REGEX "device/no_cuda.cpp$")

add_library(kplane_common OBJECT ${sources})
target_link_libraries(kplane_common PRIVATE kplane_internal)
set_property(SOURCE cpu/isa.cpp PROPERTY COMPILE_DEFINITIONS KPLANE_VERSION="${KPLANE_VERSION}")
kplane_compile_kernels(${kernels})

if(KPLANE_HAS_CUDA)
  add_library(kplane_backend OBJECT ${KPLANE_CUDA_SOURCES})
  kplane_use_nvcc(kplane_backend)
else()
  add_library(kplane_backend OBJECT device/no_cuda.cpp)
endif()
target_link_libraries(kplane_backend PRIVATE kplane_internal)

# It names all that it needs, since a program in C or Fortran would not link C++'s runtime itself.
function(kplane_add_real_library target type)
  kplane_add_library(${target} ${type} $<TARGET_OBJECTS:kplane_backend>)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
  if(KPLANE_HAS_CUDA)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${KPLANE_CUDART}>
                          $<INSTALL_INTERFACE:CUDA::cudart_static> ${CMAKE_DL_LIBS} rt)
  endif()
  target_link_libraries(${target} PRIVATE ${KPLANE_CXX_RUNTIME})
endfunction()

if(KPLANE_SHARED)
  kplane_add_real_library(kplane SHARED)
  # Hidden visibility alone would leave the standard library's templates exported.
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(kplane PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--version-script=${exports}>)
  set_target_properties(kplane PROPERTIES LINK_DEPENDS ${exports})
  # Before 1.0, each minor version may change the binary interface. A wheel cannot hold links.
  if(NOT SKBUILD)
    string(REGEX MATCH "^[0-9]+\\.[0-9]+" interface ${KPLANE_VERSION})
    set_target_properties(kplane PROPERTIES VERSION ${KPLANE_VERSION} SOVERSION ${interface})
  endif()
else()
  kplane_add_real_library(kplane STATIC)
endif()
add_library(kplane::kplane ALIAS kplane)
