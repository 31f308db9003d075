file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(kplane_bindings OBJECT ${sources})
target_link_libraries(kplane_bindings PRIVATE pybind11::module kplane_internal)

# The same bindings go over the real library and over the tests' emulated one.
function(kplane_add_extension target library)
  pybind11_add_module(${target} NO_EXTRAS $<TARGET_OBJECTS:kplane_bindings>)
  target_link_libraries(${target} PRIVATE ${library})
endfunction()

# The bindings use more of the library than a shared one exports.
kplane_add_real_library(kplane_static STATIC)
kplane_add_extension(_core kplane_static)
# A process may load libkplane too, and the two copies must not mix.
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
install(TARGETS _core DESTINATION kplane)
