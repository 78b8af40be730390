# `cmake --install`: the command lies with its own files, and bin/ holds a link to it.
include(CMakePackageConfigHelpers)
set(home libexec/kwitness)
set(package share/cmake/kwitness)

install(TARGETS kwitness EXPORT kwitnessTargets DESTINATION ${home})
install(TARGETS kwitness-cuda-runner kwitness_recorder DESTINATION ${home})
install(TARGETS kwitness_c_api kwitness_libcuda DESTINATION ${home}/python/kwitness)
install(DIRECTORY python/kwitness DESTINATION ${home}/python
        PATTERN bin EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN *.so EXCLUDE)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ../${home}/kwitness ${PROJECT_BINARY_DIR}/links/kwitness SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ DESTINATION bin)

write_basic_package_version_file(kwitnessConfigVersion.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT)
install(EXPORT kwitnessTargets NAMESPACE kwitness:: DESTINATION ${package})
install(FILES cmake/package/kwitnessConfig.cmake ${PROJECT_BINARY_DIR}/kwitnessConfigVersion.cmake
        DESTINATION ${package})
