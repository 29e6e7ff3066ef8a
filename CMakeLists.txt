cmake_minimum_required(VERSION 3.26)
project(curiopt LANGUAGES CXX)

option(CURIOPT_SANITIZE "Build with AddressSanitizer, UBSan and the library's assertions" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE installed COMMAND_ERROR_IS_FATAL ANY)
# An installer puts nanobind in a new place for each build, and a new include path would recompile everything.
cmake_path(GET installed PARENT_PATH installed)
file(COPY "${installed}/" DESTINATION "${PROJECT_BINARY_DIR}/nanobind")
find_package(nanobind CONFIG REQUIRED PATHS "${PROJECT_BINARY_DIR}/nanobind/cmake" NO_DEFAULT_PATH)

# Results must be the same on every machine, so nothing is fused or reordered.
if(MSVC)
  add_compile_options(/fp:precise)
else()
  add_compile_options(-ffp-contract=off -fno-trapping-math -fno-math-errno -fopenmp-simd)
endif()
if(CURIOPT_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# An extension module of a package, from all the C++ under these folders.
function(add_extension name package)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  nanobind_add_module(${name} NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
  # Compiling a folder's files as one saves most of the time, which goes on the standard library's headers.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION ${package})
endfunction()

# Each has a folder of its own, because an installer deletes the objects of this one before every build.
add_subdirectory(solvers)
add_subdirectory(curiopt)
