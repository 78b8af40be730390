# How everything is compiled for the harnesses in fuzz/. CI builds that tree from nothing, so most
# of this is here to make it compile faster.
option(KWITNESS_FUZZ_SEEDS_ONLY "No optimisation and no coverage: enough to replay the seeds" OFF)
add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
add_compile_definitions(KWITNESS_ASAN)

# The standard library's templates are most of each file. They keep ASan and their own assertions,
# but have no UBSan checks and give no coverage.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
file(CONFIGURE OUTPUT unchecked.txt CONTENT "[undefined]\nsrc:/usr/*\n")
set(libraries _ZSt _ZNSt _ZNKSt _ZN9__gnu_cxx _ZNK9__gnu_cxx _ZN3fmt _ZNK3fmt _ZN5boost _ZNK5boost)
list(TRANSFORM libraries REPLACE "(.+)" "fun:\\1*\n")
string(CONCAT libraries ${libraries})
file(CONFIGURE OUTPUT uncovered.txt CONTENT ${libraries})
add_compile_options(-fsanitize-ignorelist=${PROJECT_BINARY_DIR}/unchecked.txt)

if(KWITNESS_FUZZ_SEEDS_ONLY)
  add_compile_options(-O0 -fno-sanitize-address-use-after-scope)
else()
  add_compile_options(-O1 -fsanitize=fuzzer-no-link
                      -fsanitize-coverage-ignorelist=${PROJECT_BINARY_DIR}/uncovered.txt)
endif()

# Calls in place of inlined checks.
add_compile_options(-fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never)

# Of the layers that start processes or make reports, the harnesses reach only these files.
set(runner_client_FUZZED killed_runners memory_watch read_reply runner_process runner_client)
set(report_FUZZED excerpt printable tally_text)
set(diff_FUZZED alignment contrast diff_text divergence history lane_table op_match pointees read_trace
                occurrence)
foreach(layer gpu search diagnose bugs)
  set(${layer}_FUZZED nothing)
endforeach()
