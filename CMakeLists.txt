cmake_minimum_required(VERSION 3.25)
project(kwitness VERSION 0.1.0 LANGUAGES CXX)

option(KWITNESS_TESTS "Build the C++ tests" ON)
option(KWITNESS_UNITY "Compile each folder as one file" ON)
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
# clang refuses a cached precompiled header once any file in it has a new date.
if(CCACHE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Without these settings, ccache keeps no compile that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# The interpreters and the oracle count every rounding, so the compiler may not fuse any away.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # -Wrestrict misfires on std::string in g++ 12.
  add_compile_options(-fvect-cost-model=dynamic -Wno-restrict -Wno-psabi)
endif()

include(cmake/Dependencies.cmake)
if(KWITNESS_TESTS)
  enable_testing()
endif()

if(KWITNESS_FUZZ)
  include(cmake/Sanitizers.cmake)
endif()

include(cmake/Embed.cmake)
include(cmake/Layers.cmake)
kwitness_layer(engine/core)
kwitness_layer(engine/os)
kwitness_layer(engine/contract USES core LINKS Boost::headers)
kwitness_layer(engine/witness USES core contract LINKS nlohmann_json::nlohmann_json)
kwitness_layer(generators USES core contract)
kwitness_layer(oracles USES core contract LINKS Boost::headers mvec)
kwitness_layer(engine/machine USES core LINKS mvec)
# These name their lane functions alike for each type.
file(GLOB lane_sources engine/machine/arithmetic/*_lanes.cc engine/machine/arithmetic/atomic_functions.cc engine/machine/arithmetic/conversions.cc)
set_source_files_properties(${lane_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
kwitness_layer(engine/gpu USES core LINKS ${CMAKE_DL_LIBS})
# A test links its own driver in place of this one.
set_source_files_properties(engine/gpu/driver.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
kwitness_layer(engine/protocol USES core os)
kwitness_layer(engine/runner/device USES machine protocol)
kwitness_layer(engine/runner/gpu NAME gpu_run USES device gpu)
kwitness_layer(engine/runner/gpu_code COLD USES machine os LINKS ${ZSTD})
kwitness_layer(engine/runner/cuda_runtime USES device gpu_code
               LINKS nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
kwitness_layer(engine/runner/program NAME program_host COLD USES cuda_runtime)
kwitness_layer(engine/runner/cuda_host USES cuda_runtime gpu_run LINKS ${CMAKE_DL_LIBS})
kwitness_layer(engine/runner/python NAME python_host USES cuda_runtime gpu_run witness
               LINKS nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
kwitness_layer(engine/check/runner_client USES contract gpu protocol LINKS nlohmann_json::nlohmann_json)
kwitness_layer(engine/check/trial USES generators oracles runner_client)
kwitness_layer(engine/check/search USES trial LINKS rapidcheck ${LIBFUZZER})
kwitness_layer(engine/check/diagnose USES trial)
kwitness_layer(engine/check/bugs COLD USES diagnose witness)
kwitness_layer(engine/check/driver COLD USES search bugs)
kwitness_layer(engine/check/task COLD USES driver LINKS nlohmann_json::nlohmann_json)
kwitness_layer(engine/check/campaign COLD USES driver)
kwitness_layer(engine/report COLD USES search bugs LINKS Boost::headers nlohmann_json::nlohmann_json)
kwitness_embed(engine/report/documents/templates engine/report/documents/template_text.cc)
kwitness_layer(engine/tools/run COLD USES driver)
kwitness_layer(engine/tools/diff USES report run
               LINKS nlohmann_json::nlohmann_json ${ZSTD} ${NCURSES} ${TERMINFO})
kwitness_layer(engine/tools/init COLD USES runner_client)
kwitness_layer(engine/tools/bench COLD USES report task LINKS nlohmann_json::nlohmann_json)
kwitness_layer(engine/tools/prove COLD USES driver machine)
kwitness_layer(engine/tools/corpus COLD USES driver prove report LINKS nlohmann_json::nlohmann_json)
kwitness_layer(engine/cli COLD USES run campaign diff report init bench corpus LINKS CLI11::CLI11 nlohmann_json::nlohmann_json)

if(KWITNESS_FUZZ)
  add_subdirectory(fuzz)
  return()
endif()

if(KWITNESS_TESTS)
  add_executable(judge_pipe tests/python/reference/judge_pipe.cc)
  target_compile_options(judge_pipe PRIVATE -O0)
  target_link_libraries(judge_pipe PRIVATE kwitness_oracles nlohmann_json::nlohmann_json)
  add_executable(ptx_pipe tests/python/ptx/ptx_pipe.cc)
  target_compile_options(ptx_pipe PRIVATE -O0)
  target_link_libraries(ptx_pipe PRIVATE kwitness_machine fmt::fmt)
  # The benchmark compiles this itself. The target gives the linter its flags.
  add_executable(host_loops EXCLUDE_FROM_ALL bench/speed/kernels/host_loops.cc)
endif()

# Each runner exports the whole stand-in CUDA runtime, which only the user's libraries call.
set(export_cuda_runtime LINK_LIBRARY_OVERRIDE_kwitness_cuda_runtime WHOLE_ARCHIVE)

# The command finds the Python package beside itself, and the package finds this library inside it.
add_library(kwitness_c_api MODULE engine/runner/python/c_api.cc)
target_link_libraries(kwitness_c_api PRIVATE
  kwitness_python_host $<LINK_LIBRARY:WHOLE_ARCHIVE,kwitness_program_host> fmt::fmt)
# A program that it is loaded into may have its own zstd, and its own functions named as CUDA's.
target_link_options(kwitness_c_api PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,libzstd.a
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/engine/runner/python/exports.txt)
set_target_properties(kwitness_c_api PROPERTIES OUTPUT_NAME kwitness_runner ${export_cuda_runtime})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python SYMBOLIC)

add_executable(kwitness-cuda-runner engine/runner/cuda_host/main.cc)
target_link_libraries(kwitness-cuda-runner PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,kwitness_cuda_host> fmt::fmt)
set_target_properties(kwitness-cuda-runner PROPERTIES ${export_cuda_runtime})
target_link_options(kwitness-cuda-runner PRIVATE
  LINKER:--dynamic-list=${PROJECT_SOURCE_DIR}/engine/runner/cuda_host/exports.txt)

# A process that has loaded it finds it as NVIDIA's driver. It lies beside the library above.
add_library(kwitness_libcuda MODULE engine/runner/libcuda/main.cc)
target_link_libraries(kwitness_libcuda PRIVATE ${CMAKE_DL_LIBS})
target_link_options(kwitness_libcuda PRIVATE LINKER:--as-needed,-soname,libcuda.so.1)
set_target_properties(kwitness_libcuda PROPERTIES OUTPUT_NAME kwitness_driver)
add_dependencies(kwitness_c_api kwitness_libcuda)

# Preloaded into nvcc, to learn what a compile depends on.
add_library(kwitness_recorder MODULE engine/check/runner_client/cuda/recorder/main.cc)
target_link_libraries(kwitness_recorder PRIVATE ${CMAKE_DL_LIBS})
target_link_options(kwitness_recorder PRIVATE LINKER:--as-needed)

add_executable(kwitness engine/cli/main.cc)
target_link_libraries(kwitness PRIVATE kwitness_cli fmt::fmt)
add_dependencies(kwitness kwitness_c_api kwitness-cuda-runner kwitness_recorder)
set_source_files_properties(engine/cli/options.cc PROPERTIES
  COMPILE_DEFINITIONS KWITNESS_VERSION="${PROJECT_VERSION}")

add_executable(numbers_pipe EXCLUDE_FROM_ALL bench/scoreboard/numbers_pipe.cc)
target_link_libraries(numbers_pipe PRIVATE kwitness_corpus fmt::fmt nlohmann_json::nlohmann_json)
add_dependencies(numbers_pipe kwitness)

include(cmake/Install.cmake)
include(cmake/Wheel.cmake)
