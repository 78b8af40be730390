cmake_minimum_required(VERSION 3.25)
project(row_sum LANGUAGES NONE)

option(BUILD_KERNELS "Compile the kernels for a GPU; checking them does not need it" ON)

add_library(row_sum_headers INTERFACE)
target_include_directories(row_sum_headers INTERFACE include)
target_compile_definitions(row_sum_headers INTERFACE ROWS_PER_BLOCK=4)

if(BUILD_KERNELS)
  enable_language(CUDA)
  add_library(row_sum src/row_sum.cu)
  target_link_libraries(row_sum PUBLIC row_sum_headers)
endif()

enable_testing()
find_package(kwitness REQUIRED)
kwitness_add_test(row_sum SOURCES src/row_sum.cu FLAGS_FROM row_sum_headers OPTIONS --seed 1 --cases 300)
