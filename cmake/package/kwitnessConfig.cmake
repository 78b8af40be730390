# What find_package(kwitness) gives: the command, as kwitness::kwitness, and kwitness_add_test.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/kwitnessTargets.cmake)

# kwitness_add_test(NAME SOURCES file-or-folder... [FLAGS_FROM target] [CORPUS folder]
#                   [ARCH sm_NN] [OPTIONS option...])
#
# Adds the tests NAME.replay, which is skipped while there is no witness, and NAME.check.
# FLAGS_FROM passes on the include folders and definitions that the target compiles with, or for an
# interface library those that it gives. OPTIONS are for `kwitness check` alone.
function(kwitness_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "FLAGS_FROM;CORPUS;ARCH" "SOURCES;OPTIONS")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_SOURCES)
    message(FATAL_ERROR "kwitness_add_test(${name}) takes SOURCES, and optionally FLAGS_FROM, CORPUS, ARCH and OPTIONS")
  endif()
  if(NOT ARG_CORPUS)
    set(ARG_CORPUS witnesses/${name})
  endif()

  set(flags "")
  if(ARG_ARCH)
    string(APPEND flags "--arch=${ARG_ARCH};")
  endif()
  if(ARG_FLAGS_FROM)
    get_target_property(type ${ARG_FLAGS_FROM} TYPE)
    set(property "$<TARGET_PROPERTY:${ARG_FLAGS_FROM},")
    if(type STREQUAL INTERFACE_LIBRARY)
      string(APPEND property INTERFACE_)
    endif()
    set(folders "${property}INCLUDE_DIRECTORIES>")
    set(definitions "${property}COMPILE_DEFINITIONS>")
    string(APPEND flags "$<$<NOT:$<STREQUAL:${folders},>>:-I$<JOIN:${folders},;-I>>;"
                        "$<$<NOT:$<STREQUAL:${definitions},>>:-D$<JOIN:${definitions},;-D>>;")
  endif()

  # The flags may depend on the language, which add_test cannot evaluate and a generated file can.
  get_property(enabled GLOBAL PROPERTY ENABLED_LANGUAGES)
  foreach(candidate NONE C CXX CUDA)
    if(candidate IN_LIST enabled)
      set(language ${candidate})
    endif()
  endforeach()
  set(check "check;${ARG_SOURCES};--corpus;${ARG_CORPUS};${ARG_OPTIONS}")
  set(replay "replay;${ARG_CORPUS}")
  foreach(command replay check)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/kwitness/${name}.${command}.$<CONFIG>.cmake)
    file(GENERATE OUTPUT ${script} CONTENT
"set(words [==[$<TARGET_FILE:kwitness::kwitness>;${${command}};${flags}]==])
execute_process(COMMAND \${words} COMMAND_ECHO STDOUT COMMAND_ERROR_IS_FATAL ANY)
" CONDITION $<COMPILE_LANGUAGE:${language}>)
    add_test(NAME ${name}.${command} COMMAND ${CMAKE_COMMAND} -P ${script}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name}.${command} PROPERTIES LABELS kwitness)
  endforeach()
  set_tests_properties(${name}.replay PROPERTIES SKIP_REGULAR_EXPRESSION
    ": there is no such file or folder;: there is no witness in this folder")
  set_tests_properties(${name}.check PROPERTIES DEPENDS ${name}.replay)
endfunction()
