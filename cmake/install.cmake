# The headers, the library, a CMake package and a pkg-config file. The tree can be moved.
include(CMakePackageConfigHelpers)
if(SKBUILD)
  set(CMAKE_INSTALL_LIBDIR kplane/lib)
  set(CMAKE_INSTALL_INCLUDEDIR kplane/include)
endif()
include(GNUInstallDirs)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/kplane)

install(TARGETS kplane EXPORT kplane INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/kplane TYPE INCLUDE)
install(EXPORT kplane FILE kplane-targets.cmake NAMESPACE kplane:: DESTINATION ${package})

configure_file(cmake/kplane-config.cmake.in kplane-config.cmake @ONLY)
write_basic_package_version_file(kplane-config-version.cmake VERSION ${KPLANE_VERSION}
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/kplane-config.cmake
              ${PROJECT_BINARY_DIR}/kplane-config-version.cmake DESTINATION ${package})

# With a static library there is no other to choose, so its dependencies are not private.
set(dependencies pthread ${KPLANE_CXX_RUNTIME})
list(TRANSFORM dependencies PREPEND -l)
if(KPLANE_HAS_CUDA)
  list(PREPEND dependencies ${KPLANE_CUDART} -ldl -lrt)
endif()
list(JOIN dependencies " " dependencies)
if(KPLANE_SHARED)
  set(dependencies "")
endif()
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kplane.pc.in kplane.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kplane.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
