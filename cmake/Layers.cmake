# Every layer shares these headers, compiled once. The linter does without them, so it still notices
# a missing #include.
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(kwitness_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
target_link_libraries(kwitness_headers PRIVATE fmt::fmt)
target_precompile_headers(kwitness_headers PRIVATE
  <algorithm> <array> <bit> <charconv> <chrono> <cmath> <cstring> <deque> <filesystem> <functional> <map>
  <memory> <numeric> <optional> <set> <span> <sstream> <stdexcept> <string> <unordered_map> <variant>
  <vector> <fmt/format.h>)

# kwitness_layer(FOLDER [COLD] [NAME name] [USES layer...] [LINKS library...])
#
# Makes the static library kwitness_<name>, by default after the last part of FOLDER. A layer's
# include path holds a link to its own folder and nothing else, so including a layer that is not in
# USES fails to compile.
# The files of each folder are compiled as one, which parses their headers once. No two of them may
# give one name to different things, even in unnamed namespaces.
# COLD marks a layer that runs once for a target and not once for a case. It is barely optimised.
# tests/FOLDER, if it has C++ tests, becomes the program <layer>_test.
function(kwitness_layer folder)
  cmake_parse_arguments(ARG "COLD" "NAME" "USES;LINKS" ${ARGN})
  cmake_path(GET folder FILENAME name)
  if(ARG_NAME)
    set(name ${ARG_NAME})
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/(main|c_api)\\.cc$")
  if(DEFINED ${name}_FUZZED)
    list(JOIN ${name}_FUZZED "|" stems)
    list(FILTER sources INCLUDE REGEX "/(${stems})\\.cc$")
    list(APPEND sources ${PROJECT_BINARY_DIR}/empty.cc)
  endif()

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_root}/${folder} SYMBOLIC)

  if(NOT sources)
    return()
  endif()
  add_library(kwitness_${name} STATIC ${sources})
  target_include_directories(kwitness_${name} PUBLIC ${include_root})
  list(TRANSFORM ARG_USES PREPEND kwitness_)
  target_link_libraries(kwitness_${name} PUBLIC ${ARG_USES} PRIVATE fmt::fmt ${ARG_LINKS})
  set_target_properties(kwitness_${name} PROPERTIES UNITY_BUILD ${KWITNESS_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH group)
    cmake_path(RELATIVE_PATH group BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  if(ARG_COLD AND NOT KWITNESS_FUZZ)
    target_compile_options(kwitness_${name} PRIVATE -Og)
  endif()
  target_precompile_headers(kwitness_${name} REUSE_FROM kwitness_headers)
  # Lets ccache see which precompiled header a file uses.
  target_compile_options(kwitness_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/${folder}/*.cc)
  if(KWITNESS_TESTS AND tests)
    add_executable(${name}_test ${tests})
    # Tests are compiled for quick builds: the code under test keeps its own optimisation.
    target_compile_options(${name}_test PRIVATE -O0)
    target_include_directories(${name}_test PRIVATE ${PROJECT_BINARY_DIR}/include/tests)
    target_link_libraries(${name}_test PRIVATE
      kwitness_${name} fmt::fmt GTest::gmock GTest::gtest_main rapidcheck)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()

if(KWITNESS_TESTS)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/tests)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/tests ${PROJECT_BINARY_DIR}/include/tests/tests SYMBOLIC)
endif()
