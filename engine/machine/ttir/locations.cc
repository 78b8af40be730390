#include "engine/machine/ttir/locations.h"

#include "engine/machine/ttir/scanner.h"

namespace kwitness::ttir {
namespace {

class LocationReader {
 public:
  LocationReader(const Module& module, std::string_view library_folder)
      : module_(module), library_folder_(library_folder) {
    if (!library_folder_.empty() && !library_folder_.ends_with('/')) library_folder_ += '/';
  }

  // Reads "loc(...)".
  void ReadWrapped(std::string_view text) {
    Scanner in(text);
    if (in.Takes("loc(")) Read(in);
  }

  SourceLocation place;
  std::string name;

 private:
  // Frames are written innermost first, so the first one that qualifies is kept.
  void Read(Scanner& in) {
    constexpr int kMaxSteps = 1000;  // Aliases could form a cycle.
    if (++steps_ > kMaxSteps) in.Fail("a shorter location");
    if (in.Sees("#")) {
      const auto alias = module_.aliases.find(in.Word());
      if (alias != module_.aliases.end() && place.line == 0) ReadWrapped(alias->second);
    } else if (in.Takes("callsite(")) {
      Read(in);
      in.Expect("at");
      Read(in);
      in.Expect(")");
    } else if (in.Takes("fused")) {
      in.Until("[");
      in.Expect("[");
      in.List("]", [&] { Read(in); });
    } else if (in.Sees("\"")) {
      ReadFileOrName(in);
    } else {
      in.Expect("unknown");
    }
  }

  void ReadFileOrName(Scanner& in) {
    std::string text = in.String();
    if (!in.Takes(":")) {
      if (name.empty()) name = std::move(text);
      if (!in.Takes("(")) return;
      Read(in);
      return in.Expect(")");
    }
    const auto line = static_cast<int>(in.Integer());
    const auto column = static_cast<int>(in.Takes(":") ? in.Integer() : 0);
    if (in.Takes("to")) in.Until(" ,");
    const bool in_library = !library_folder_.empty() && text.starts_with(library_folder_);
    if (place.line == 0 && !in_library) place = {std::move(text), line, column};
  }

  const Module& module_;
  std::string library_folder_;
  int steps_ = 0;
};

}  // namespace

SourceLocation ResolveLocation(const Module& module, std::string_view location,
                               std::string_view library_folder) {
  LocationReader reader(module, library_folder);
  reader.ReadWrapped(location);
  return reader.place;
}

std::string NameInLocation(const Module& module, std::string_view location) {
  LocationReader reader(module, "");
  reader.ReadWrapped(location);
  return reader.name;
}

}  // namespace kwitness::ttir
