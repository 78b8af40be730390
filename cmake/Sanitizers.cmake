# How everything is compiled for the harnesses in fuzz/. CI builds that tree from nothing, so each
# choice after the first two lines is there to make it compile faster.
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)

# The standard library's templates are most of each file. They keep ASan and their own assertions,
# but have no UBSan checks and give no coverage.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
file(CONFIGURE OUTPUT unchecked.txt CONTENT "[undefined]\nsrc:/usr/*\n")
set(libraries _ZSt _ZNSt _ZNKSt _ZN9__gnu_cxx _ZNK9__gnu_cxx _ZN3fmt _ZNK3fmt _ZN5boost _ZNK5boost)
list(TRANSFORM libraries REPLACE "(.+)" "fun:\\1*\n")
string(CONCAT libraries ${libraries})
file(CONFIGURE OUTPUT uncovered.txt CONTENT ${libraries})
add_compile_options(-fsanitize-ignorelist=${PROJECT_BINARY_DIR}/unchecked.txt
                    -fsanitize-coverage-ignorelist=${PROJECT_BINARY_DIR}/uncovered.txt)

# Calls in place of inlined checks, and the code generator of -O0.
add_compile_options(-fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never
                    "SHELL:-mllvm -fast-isel" "SHELL:-mllvm -optimize-regalloc=false")

# Every layer shares these headers, compiled once. ccache cannot keep such compiles.
unset(CMAKE_CXX_COMPILER_LAUNCHER)
file(CONFIGURE OUTPUT headers.cc CONTENT "")
add_library(kwitness_headers OBJECT ${PROJECT_BINARY_DIR}/headers.cc)
target_link_libraries(kwitness_headers PRIVATE fmt::fmt)
target_precompile_headers(kwitness_headers PRIVATE
  <algorithm> <array> <bit> <cmath> <cstring> <deque> <filesystem> <functional> <map> <memory> <numeric>
  <optional> <set> <span> <stdexcept> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
