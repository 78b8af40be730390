# NAME_fuzzer.cc becomes the program NAME_fuzzer, and a test that runs it once on each file in
# seeds/NAME. To fuzz, give it a folder for its findings first:
#
#   mkdir -p build-fuzz/found && build-fuzz/fuzz/contract_fuzzer build-fuzz/found fuzz/seeds/contract
#
# The layers that each harness tests:
set(contract_LAYERS generators)

enable_testing()
file(GLOB harnesses CONFIGURE_DEPENDS *_fuzzer.cc)
foreach(harness IN LISTS harnesses)
  cmake_path(GET harness STEM target)
  string(REGEX REPLACE "_fuzzer$" "" name ${target})
  if(NOT DEFINED ${name}_LAYERS)
    message(FATAL_ERROR "Set ${name}_LAYERS in fuzz/CMakeLists.txt")
  endif()
  list(TRANSFORM ${name}_LAYERS PREPEND kwitness_ OUTPUT_VARIABLE libraries)

  add_executable(${target} ${harness})
  target_link_libraries(${target} PRIVATE ${libraries} fmt::fmt)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_test(NAME ${target} COMMAND ${target} -runs=0 ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
endforeach()
