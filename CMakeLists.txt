cmake_minimum_required(VERSION 3.25)
project(kwitness VERSION 0.1.0 LANGUAGES CXX)

option(KWITNESS_TESTS "Build the C++ tests" ON)
option(KWITNESS_FUZZ "Build only the harnesses in fuzz/, with sanitizers; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# The interpreters and the oracle count every rounding, so the compiler may not fuse any away.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # -Wrestrict misfires on std::string in g++ 12.
  add_compile_options(-fvect-cost-model=dynamic -Wno-restrict -Wno-psabi)
endif()

find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(rapidcheck REQUIRED)
if(KWITNESS_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

# libFuzzer comes with clang, but links into a g++ program as well.
file(GLOB clang_runtimes /usr/lib/llvm-*/lib/clang/*/lib/linux)
list(SORT clang_runtimes COMPARE NATURAL ORDER DESCENDING)
find_library(LIBFUZZER clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}
             HINTS ${clang_runtimes} REQUIRED)

if(KWITNESS_FUZZ)
  add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Layers.cmake)
kwitness_layer(engine/core LINKS fmt::fmt)
kwitness_layer(engine/contract USES core LINKS fmt::fmt)
kwitness_layer(generators USES core contract LINKS fmt::fmt)
kwitness_layer(oracles USES core contract LINKS fmt::fmt Boost::headers mvec)
kwitness_layer(engine/machine USES core LINKS fmt::fmt mvec)
kwitness_layer(engine/protocol USES core)
kwitness_layer(engine/runner USES machine protocol LINKS fmt::fmt nlohmann_json::nlohmann_json)
kwitness_layer(engine/target USES contract protocol LINKS fmt::fmt nlohmann_json::nlohmann_json)
kwitness_layer(engine/trial USES generators oracles target LINKS fmt::fmt)
kwitness_layer(engine/search USES trial LINKS fmt::fmt rapidcheck ${LIBFUZZER})
kwitness_layer(engine/witness USES trial LINKS fmt::fmt nlohmann_json::nlohmann_json)
kwitness_layer(engine/campaign USES search witness LINKS fmt::fmt)
kwitness_layer(engine/explain USES search witness LINKS fmt::fmt nlohmann_json::nlohmann_json)
kwitness_layer(engine/init USES target LINKS fmt::fmt)
kwitness_layer(engine/cli USES campaign explain init LINKS fmt::fmt CLI11::CLI11)

if(KWITNESS_FUZZ)
  add_subdirectory(fuzz)
  return()
endif()

if(KWITNESS_TESTS)
  add_executable(judge_pipe tests/python/reference/judge_pipe.cc)
  target_compile_options(judge_pipe PRIVATE -O0)
  target_link_libraries(judge_pipe PRIVATE kwitness_oracles nlohmann_json::nlohmann_json)
endif()

# The command finds the Python package beside itself, and the package finds this library inside it.
add_library(kwitness_c_api MODULE engine/runner/c_api.cc)
target_link_libraries(kwitness_c_api PRIVATE kwitness_runner fmt::fmt)
set_target_properties(kwitness_c_api PROPERTIES
  OUTPUT_NAME kwitness_runner LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/kwitness)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python SYMBOLIC)

# The user's library finds the stand-in CUDA runtime among this program's symbols.
add_executable(kwitness-cuda-runner engine/runner/cuda/main.cc)
target_link_libraries(kwitness-cuda-runner PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,kwitness_runner> fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(kwitness-cuda-runner PRIVATE
  LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/engine/runner/cuda/exports.txt)

add_executable(kwitness engine/cli/main.cc)
target_link_libraries(kwitness PRIVATE kwitness_cli fmt::fmt)
add_dependencies(kwitness kwitness_c_api kwitness-cuda-runner)
# The Python API runs the command that is inside its package.
file(MAKE_DIRECTORY ${PROJECT_SOURCE_DIR}/python/kwitness/bin)
add_custom_command(TARGET kwitness POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
  $<TARGET_FILE:kwitness> ${PROJECT_SOURCE_DIR}/python/kwitness/bin/kwitness)

include(cmake/Install.cmake)
