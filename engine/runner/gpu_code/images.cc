#include "engine/runner/gpu_code/images.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <tuple>

#include "engine/core/errors.h"
#include "engine/runner/gpu_code/elf_file.h"
#include "engine/runner/gpu_code/ptx_rewriting.h"

namespace kwitness::inline gpu_code {
namespace {

constexpr uint64_t kLargestCode = uint64_t{512} << 20;

// NVIDIA does not document these two. They are as nvcc 12 and 13 write them.
struct FatHeader {
  static constexpr uint32_t kMagic = 0xBA55ED50;

  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;  // Of the entries that follow the header.
};

struct FatEntry {
  enum Kind : uint16_t { kPtx = 1, kCubin = 2 };
  enum Flags : uint64_t { kLz4 = 0x2000, kZstd = 0x8000, kOneGpuOnly = 0x100000 };

  Kind kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t size;  // Of the code that follows the header, with padding.
  uint32_t compressed_size;
  uint32_t options_at;  // Where the header has the offset and the length of ptxas's options.
  uint32_t isa_version;
  int32_t capability;
  uint32_t name_at;
  uint32_t name_size;
  uint64_t flags;
  uint64_t unused;
  uint64_t expanded_size;
};

// As __fatBinC_Wrapper_t in the toolkit's fatbinary_section.h.
struct FatWrapper {
  static constexpr uint32_t kMagic = 0x466243B1;
  static constexpr int32_t kLinked = 2;

  uint32_t magic;
  int32_t version;
  const void* data;
  const void* const* linked;  // Under -rdc: the fat binaries that went into it, up to a null.
};

bool IsFatBinary(std::string_view image) { return ReadAt<uint32_t>(image) == FatHeader::kMagic; }

[[noreturn]] void RefuseDamaged(std::string_view holder) {
  throw Unsupported(fmt::format("the GPU code in {} is damaged", holder));
}

// "LZ4 Block Format Description": each sequence has literals, and then repeats earlier output.
std::optional<std::string> ExpandLz4(std::string_view in, size_t size) {
  std::string out;
  size_t at = 0;
  const auto length = [&](size_t nibble) {
    for (uint8_t more = nibble == 15 ? 255 : 0; more == 255; nibble += more) {
      more = ReadAt<uint8_t>(in, at++);
    }
    return nibble;
  };
  while (at < in.size() && out.size() < size) {
    const auto token = ReadAt<uint8_t>(in, at++);
    const size_t literals = length(token >> 4);
    out += Slice(in, at, literals);
    at += literals;
    if (at >= in.size() || out.size() >= size) break;
    const size_t distance = ReadAt<uint16_t>(in, at);
    at += sizeof(uint16_t);
    const size_t repeated = length(token & 15) + 4;
    if (distance == 0 || distance > out.size() || out.size() + repeated > size) return std::nullopt;
    for (size_t i = 0; i < repeated; ++i) out += out[out.size() - distance];
  }
  return out.size() == size ? std::optional(std::move(out)) : std::nullopt;
}

std::string Expanded(const FatEntry& entry, std::string_view code, std::string_view holder) {
  if ((entry.flags & (FatEntry::kLz4 | FatEntry::kZstd)) == 0) return std::string(code);
  if (entry.expanded_size > kLargestCode) RefuseDamaged(holder);
  code = code.substr(0, entry.compressed_size);
  if ((entry.flags & FatEntry::kLz4) != 0) {
    std::optional<std::string> text = ExpandLz4(code, entry.expanded_size);
    if (!text) RefuseDamaged(holder);
    return *std::move(text);
  }
  std::string text(entry.expanded_size, '\0');
  const size_t size = ZSTD_decompress(text.data(), text.size(), code.data(), code.size());
  if (ZSTD_isError(size) != 0) RefuseDamaged(holder);
  text.resize(size);
  return text;
}

// With -lineinfo a cubin keeps the lines of its PTX, but for the `.loc` ones.
std::string PtxInCubin(std::string_view cubin) {
  std::string ptx(ElfFile(cubin).Section(".nv_debug_ptx_txt"));
  std::ranges::replace(ptx, '\0', '\n');
  return IsPtx(ptx) ? ptx : "";
}

[[noreturn]] void RefuseWithoutPtx(std::string_view holder, int capability) {
  throw Unsupported(fmt::format(
      "{0} holds no PTX for sm_{1}, and kwitness does not run machine code; build it with "
      "-arch=sm_{1}, or add -gencode arch=compute_{1},code=compute_{1}",
      holder, capability));
}

[[noreturn]] void RefuseOtherGpu(std::string_view holder, int target, int capability) {
  throw Unsupported(
      fmt::format("{0} holds PTX for sm_{1}, which sm_{2} cannot run; give --arch sm_{1}", holder,
                  target, capability));
}

GpuCode CodeInFatBinary(std::string_view image, int capability, std::string_view holder) {
  const auto header = ReadAt<FatHeader>(image);
  std::vector<std::pair<FatEntry, std::string_view>> usable;
  int other_target = 0;
  for (std::string_view rest = Slice(image, header.header_size, header.size); !rest.empty();) {
    const auto entry = ReadAt<FatEntry>(rest);
    if (entry.header_size < sizeof entry || entry.size > rest.size()) RefuseDamaged(holder);
    const bool runs = (entry.flags & FatEntry::kOneGpuOnly) != 0 ? entry.capability == capability
                                                                 : entry.capability <= capability;
    if (runs) usable.emplace_back(entry, rest.substr(0, entry.header_size + entry.size));
    if (!runs && entry.kind == FatEntry::kPtx) other_target = entry.capability;
    rest = Slice(rest, entry.header_size + entry.size);
  }
  // The driver takes the newest code, and sm_90a's before sm_90's.
  std::ranges::stable_sort(usable, std::greater(), [](const auto& one) {
    const FatEntry& entry = one.first;
    return std::tuple(entry.capability, entry.flags & FatEntry::kOneGpuOnly,
                      entry.kind == FatEntry::kPtx);
  });
  for (const auto& [entry, bytes] : usable) {
    if (entry.kind != FatEntry::kPtx && entry.kind != FatEntry::kCubin) continue;
    const std::string code = Expanded(entry, Slice(bytes, entry.header_size), holder);
    if (entry.kind == FatEntry::kCubin) {
      if (std::string ptx = PtxInCubin(code); !ptx.empty()) return {std::move(ptx)};
      continue;
    }
    const auto options = ReadAt<std::array<uint32_t, 2>>(bytes, entry.options_at);
    return {code.substr(0, code.find('\0')),
            std::string(entry.options_at == 0 ? "" : Slice(bytes, options[0], options[1]))};
  }
  if (other_target != 0) RefuseOtherGpu(holder, other_target, capability);
  RefuseWithoutPtx(holder, capability);
}

// Leaves out those with no PTX, unless all are such.
std::vector<GpuCode> CodeInEach(const std::vector<std::string_view>& images, int capability,
                                std::string_view holder) {
  std::vector<GpuCode> all;
  std::string refusal;
  for (const std::string_view image : images) {
    try {
      all.push_back(CodeIn(image, capability, holder));
    } catch (const Unsupported& error) {
      refusal = error.what();
    }
  }
  if (all.empty() && !refusal.empty()) throw Unsupported(refusal);
  if (all.empty()) throw Unsupported(fmt::format("{} holds no GPU code", holder));
  return all;
}

GpuCode Linked(const std::vector<GpuCode>& parts) {
  std::vector<std::string> texts;
  texts.reserve(parts.size());
  for (const GpuCode& part : parts) texts.push_back(part.ptx);
  return {LinkPtx(texts), parts[0].ptxas_options};
}

// The linker puts them one after another, perhaps with padding.
std::vector<std::string_view> FatBinariesIn(std::string_view section) {
  std::vector<std::string_view> images;
  while (!section.empty()) {
    const auto header = ReadAt<FatHeader>(section);
    size_t size = sizeof(uint64_t);
    if (IsFatBinary(section) && header.size <= section.size()) {
      size = std::max<size_t>(size, header.header_size + header.size);
      images.push_back(section.substr(0, size));
    }
    section = Slice(section, size);
  }
  return images;
}

}  // namespace

std::string_view ImageAt(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  const std::string_view start(bytes, strnlen(bytes, sizeof(uint32_t)));
  if (ReadAt<uint32_t>(start) == FatWrapper::kMagic) {
    return ImageAt(static_cast<const FatWrapper*>(image)->data);
  }
  if (ElfFile::Begins(start)) return {bytes, ElfFile::SizeAt(image)};
  if (!IsFatBinary(start)) return bytes;
  const auto header = ReadAt<FatHeader>({bytes, sizeof(FatHeader)});
  return {bytes, header.header_size + header.size};
}

bool IsPtx(std::string_view image) {
  const std::string_view text = image.substr(0, image.find('\0'));
  return text.find(".version") != std::string_view::npos && TargetOf(text) != 0;
}

bool IsImage(std::string_view image) {
  return IsFatBinary(image) || ElfFile::Begins(image) || IsPtx(image);
}

GpuCode CodeIn(std::string_view image, int capability, std::string_view holder) {
  if (IsFatBinary(image)) return CodeInFatBinary(image, capability, holder);
  std::string ptx =
      ElfFile::Begins(image) ? PtxInCubin(image) : std::string(image.substr(0, image.find('\0')));
  if (!IsPtx(ptx)) RefuseWithoutPtx(holder, capability);
  if (TargetOf(ptx) > capability) RefuseOtherGpu(holder, TargetOf(ptx), capability);
  return {std::move(ptx)};
}

GpuCode CodeInWrapper(const void* wrapper, int capability, std::string_view holder) {
  const auto* fat = static_cast<const FatWrapper*>(wrapper);
  if (fat->version != FatWrapper::kLinked) return CodeIn(ImageAt(wrapper), capability, holder);
  std::vector<std::string_view> images;
  for (const void* const* part = fat->linked; *part != nullptr; ++part) {
    images.push_back(ImageAt(*part));
  }
  return Linked(CodeInEach(images, capability, holder));
}

std::vector<GpuCode> AllCodeIn(std::string_view file, int capability, std::string_view holder) {
  const ElfFile elf(file);
  if (!ElfFile::Begins(file) || elf.is_cubin()) return {CodeIn(file, capability, holder)};
  std::vector<std::string_view> images = FatBinariesIn(elf.Section(".nv_fatbin"));
  const std::vector<std::string_view> relocatable = FatBinariesIn(elf.Section("__nv_relfatbin"));
  if (relocatable.empty()) return CodeInEach(images, capability, holder);
  const GpuCode linked = Linked(CodeInEach(relocatable, capability, holder));
  images.insert(images.begin(), linked.ptx);
  return CodeInEach(images, capability, holder);
}

int TargetOf(std::string_view ptx) {
  const size_t target = ptx.find(".target");
  const std::string line(Slice(ptx, target, 32));
  const size_t number = line.find('_');
  if (number == std::string::npos) return 0;
  return static_cast<int>(std::clamp(std::strtol(&line[number + 1], nullptr, 10), 0L, 9999L));
}

}  // namespace kwitness::inline gpu_code
