# Finds every library first, so that one message can name all the packages that are missing.
set(missing)
macro(kwitness_needs found package)
  if(NOT ${found})
    list(APPEND missing ${package})
  endif()
endmacro()

find_package(Boost 1.74 QUIET)
kwitness_needs(Boost_FOUND libboost-dev)
find_package(CLI11 QUIET)
kwitness_needs(CLI11_FOUND libcli11-dev)
find_package(nlohmann_json 3.11 QUIET)
kwitness_needs(nlohmann_json_FOUND nlohmann-json3-dev)
find_package(rapidcheck QUIET)
kwitness_needs(rapidcheck_FOUND librapidcheck-dev)
find_path(FMT_HEADERS fmt/format-inl.h)
kwitness_needs(FMT_HEADERS libfmt-dev)
# Static, like the rest: the program must start on a machine that has none of these packages.
find_library(ZSTD libzstd.a)
kwitness_needs(ZSTD libzstd-dev)
find_library(NCURSES libncursesw.a)
find_library(TERMINFO libtinfo.a)
kwitness_needs(NCURSES libncurses-dev)
if(KWITNESS_TESTS)
  find_package(GTest QUIET)
  kwitness_needs(GTest_FOUND "libgtest-dev libgmock-dev")
endif()

# libFuzzer comes with clang, but links into a g++ program as well.
file(GLOB clang_runtimes /usr/lib/llvm-*/lib/clang/*/lib/linux)
list(SORT clang_runtimes COMPARE NATURAL ORDER DESCENDING)
find_library(LIBFUZZER clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR} HINTS ${clang_runtimes})
kwitness_needs(LIBFUZZER libclang-rt-16-dev)

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Development packages are missing. On Debian or Ubuntu, run:\n"
                      "  apt-get install ${missing}\n")
endif()

# Distributions ship fmt only as a shared library, which a wheel's users may not have. So its
# out-of-line half is compiled here: once for fmt 9, and in each file for other versions.
add_library(kwitness_fmt STATIC cmake/fmt_library.cc)
add_library(fmt::fmt ALIAS kwitness_fmt)
target_include_directories(kwitness_fmt SYSTEM PUBLIC ${FMT_HEADERS})
# Otherwise clang leaves out one form of an inline destructor, which other files call.
target_compile_options(kwitness_fmt PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -mno-constructor-aliases>")
file(STRINGS ${FMT_HEADERS}/fmt/core.h is_fmt_9 REGEX "^#define FMT_VERSION 9")
if(is_fmt_9)
  target_compile_definitions(kwitness_fmt INTERFACE FMT_SHARED)
else()
  target_compile_definitions(kwitness_fmt PUBLIC FMT_HEADER_ONLY)
endif()
