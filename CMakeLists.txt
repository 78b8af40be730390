cmake_minimum_required(VERSION 3.25)
project(kwitness VERSION 0.1.0 LANGUAGES CXX)

option(KWITNESS_TESTS "Build the C++ tests" ON)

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
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(rapidcheck REQUIRED)
if(KWITNESS_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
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
