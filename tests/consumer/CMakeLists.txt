# Programs that use kplane as its users do: from an installed tree. `make test-consumers` runs them.
cmake_minimum_required(VERSION 3.26)
project(kplane_consumers LANGUAGES C CXX Fortran)

find_package(kplane 0.1 REQUIRED)
find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)  # one that has kplane, to train a network
if(kplane_CUDA)
  enable_language(CUDA)
endif()
enable_testing()

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Werror>"
                    "$<$<COMPILE_LANGUAGE:Fortran>:-std=f2008;-Wall;-Werror>")

# A program is a test. It exits with 77 if it needs a GPU and finds none.
function(consumer source)
  cmake_path(GET source FILENAME name)
  string(REPLACE . _ name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE kplane::kplane Threads::Threads m)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 FIXTURES_REQUIRED trained)
endfunction()

add_test(NAME train COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/train.py)
set_tests_properties(train PROPERTIES FIXTURES_SETUP trained)

foreach(source IN ITEMS reconstruct.cpp reconstruct.c reconstruct.f90 predict.cpp predict.c
                        allocations.cpp)
  consumer(${source})
endforeach()
if(kplane_CUDA)
  consumer(reconstruct.cu)
endif()

# The embedding page, whose first program has a CMake project of its own.
set(page ${PROJECT_BINARY_DIR}/page)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/docs/embedding.md)
execute_process(COMMAND ${Python_EXECUTABLE} ${root}/tools/page_files.py ${root}/docs/embedding.md ${page}
                COMMAND_ERROR_IS_FATAL ANY)
add_subdirectory(${page}/hello page/hello-build)
add_test(NAME hello COMMAND hello)
file(GLOB snippets ${page}/*.c ${page}/*.cpp)
if(kplane_CUDA)
  file(GLOB kernels ${page}/*.cu)
endif()
foreach(source IN LISTS snippets kernels)
  consumer(${source})
endforeach()

cmake_path(SET libraries NORMALIZE ${kplane_DIR}/../..)
add_test(NAME pkg_config COMMAND sh -ec
  "${CMAKE_C_COMPILER} -o by_pkg_config ${PROJECT_SOURCE_DIR}/reconstruct.c $(pkg-config --cflags --libs kplane) -lm
   LD_LIBRARY_PATH=$(pkg-config --variable=libdir kplane) ./by_pkg_config")
set_tests_properties(pkg_config PROPERTIES ENVIRONMENT PKG_CONFIG_PATH=${libraries}/pkgconfig)

if(kplane_SHARED)
  add_test(NAME exports COMMAND Python::Interpreter ${root}/tools/check_exports.py
           $<TARGET_FILE:kplane::kplane> ${root}/cpp/include/kplane)
endif()
