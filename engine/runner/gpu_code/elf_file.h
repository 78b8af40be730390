// Reads 64-bit ELF files: programs, libraries and cubins. What is damaged counts as absent.
#pragma once

#include <elf.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <vector>

namespace kwitness::inline gpu_code {

// Like substr, but empty past the end.
inline std::string_view Slice(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return offset < bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

// Bytes past the end count as zeros.
template <typename T>
T ReadAt(std::string_view bytes, uint64_t offset = 0) {
  std::array<char, sizeof(T)> value{};
  Slice(bytes, offset).copy(value.data(), value.size());
  return std::bit_cast<T>(value);
}

// A file's bytes, without reading them all. Empty if it cannot be opened.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// Addresses are relative to where the file is loaded. Names point into its bytes.
class ElfFile {
 public:
  struct Function {
    std::string_view name;
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t exported_at = 0;  // The address of its entry in the dynamic symbols, or 0.
  };

  // A function of another file, and the word in which the loader puts its address.
  struct Import {
    std::string_view name;
    uint64_t slot = 0;
  };

  explicit ElfFile(std::string_view bytes);

  static bool Begins(std::string_view bytes) { return bytes.starts_with(ELFMAG); }
  // Of a file in memory whose end is not known.
  static size_t SizeAt(const void* file);

  bool is_cubin() const { return ReadAt<Elf64_Ehdr>(bytes_).e_machine == EM_CUDA; }
  std::string_view Section(std::string_view name) const;

  // These give only names that have one of the prefixes.
  using Prefixes = std::initializer_list<std::string_view>;
  std::vector<Function> Functions(Prefixes prefixes) const;
  std::vector<Import> Imports(Prefixes prefixes) const;

 private:
  std::string_view BytesOf(uint64_t section) const;
  std::string_view NameIn(uint64_t table, uint64_t offset) const;

  std::string_view bytes_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace kwitness::inline gpu_code
