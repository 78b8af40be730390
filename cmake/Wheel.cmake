# The native files of the Python package: the component "wheel", which pyproject.toml installs.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS kwitness_c_api kwitness_libcuda DESTINATION kwitness ${in_wheel})
install(TARGETS kwitness kwitness-cuda-runner kwitness_recorder DESTINATION kwitness/bin ${in_wheel})

# The notices of the libraries that are linked in.
foreach(package libclang-rt-16-dev libcli11-dev libfmt-dev libncurses-dev librapidcheck-dev
                libzstd-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION kwitness/licenses RENAME ${package}
          OPTIONAL ${in_wheel})
endforeach()

# Any other build completes the package in the source tree, so that it can be imported from there.
if(NOT SKBUILD_STATE STREQUAL wheel)
  set(package ${PROJECT_SOURCE_DIR}/python/kwitness)
  set_target_properties(kwitness_c_api kwitness_libcuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package}/bin)
  add_custom_command(TARGET kwitness POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:kwitness> ${package}/bin/kwitness)
endif()
