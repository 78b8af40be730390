#include "engine/runner/gpu_code/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "engine/os/descriptor.h"

namespace kwitness::inline gpu_code {
namespace {

bool HasAnyPrefix(std::string_view name, ElfFile::Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return name.starts_with(one); });
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status = {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const void* bytes = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes != MAP_FAILED) bytes_ = {static_cast<const char*>(bytes), size_t(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes) {
  const auto header = ReadAt<Elf64_Ehdr>(bytes);
  if (!Begins(bytes) || header.e_ident[EI_CLASS] != ELFCLASS64) return;
  const std::string_view table = Slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (size_t at = 0; at + sizeof(Elf64_Shdr) <= table.size(); at += sizeof(Elf64_Shdr)) {
    sections_.push_back(ReadAt<Elf64_Shdr>(table, at));
  }
}

// The two tables of headers come last, in either order.
size_t ElfFile::SizeAt(const void* file) {
  const auto header = ReadAt<Elf64_Ehdr>({static_cast<const char*>(file), sizeof(Elf64_Ehdr)});
  return std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                  header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
}

std::string_view ElfFile::Section(std::string_view name) const {
  const uint64_t names = ReadAt<Elf64_Ehdr>(bytes_).e_shstrndx;
  for (size_t i = 0; i < sections_.size(); ++i) {
    if (NameIn(names, sections_[i].sh_name) == name) return BytesOf(i);
  }
  return {};
}

std::vector<ElfFile::Function> ElfFile::Functions(Prefixes prefixes) const {
  std::vector<Function> functions;
  for (size_t i = 0; i < sections_.size(); ++i) {
    const Elf64_Shdr& table = sections_[i];
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    const std::string_view symbols = BytesOf(i);
    for (size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = ReadAt<Elf64_Sym>(symbols, at);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = NameIn(table.sh_link, symbol.st_name);
      if (!HasAnyPrefix(name, prefixes)) continue;
      functions.push_back({name, symbol.st_value, symbol.st_size,
                           table.sh_type == SHT_DYNSYM ? table.sh_addr + at : 0});
    }
  }
  return functions;
}

std::vector<ElfFile::Import> ElfFile::Imports(Prefixes prefixes) const {
  std::vector<Import> imports;
  for (size_t i = 0; i < sections_.size(); ++i) {
    const uint64_t table = sections_[i].sh_link;
    if (sections_[i].sh_type != SHT_RELA || table >= sections_.size()) continue;
    const std::string_view relocations = BytesOf(i);
    for (size_t at = 0; at < relocations.size(); at += sizeof(Elf64_Rela)) {
      const auto relocation = ReadAt<Elf64_Rela>(relocations, at);
      const uint64_t index = ELF64_R_SYM(relocation.r_info);
      if (index == 0) continue;
      const auto symbol = ReadAt<Elf64_Sym>(BytesOf(table), index * sizeof(Elf64_Sym));
      if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) continue;
      const std::string_view name = NameIn(sections_[table].sh_link, symbol.st_name);
      if (HasAnyPrefix(name, prefixes)) imports.push_back({name, relocation.r_offset});
    }
  }
  return imports;
}

std::string_view ElfFile::BytesOf(uint64_t section) const {
  if (section >= sections_.size() || sections_[section].sh_type == SHT_NOBITS) return {};
  return Slice(bytes_, sections_[section].sh_offset, sections_[section].sh_size);
}

std::string_view ElfFile::NameIn(uint64_t table, uint64_t offset) const {
  const std::string_view rest = Slice(BytesOf(table), offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace kwitness::inline gpu_code
