#include "engine/machine/ptx/memory/variables.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace kwitness::ptx {
namespace {

// What one storage keeps free after itself, so that a pointer just past it is still its own.
constexpr size_t kGuardBytes = 64;

bool IsInMemory(const Declaration& variable) {
  return variable.form == Declaration::Form::kGlobal ||
         variable.form == Declaration::Form::kConstant;
}

}  // namespace

Variables::Variables(const Outline& outline, Memory& memory) : memory_(memory) {
  for (const auto& [name, declaration] : outline.variables) {
    if (!IsInMemory(declaration)) continue;
    Variable& variable = variables_[name];
    // Each has its pages to itself, so that the host's use of a __managed__ one can be watched.
    const size_t page = getpagesize();
    variable.memory = AllocateZeroed(declaration.size + kGuardBytes + 2 * page);
    auto* first = static_cast<std::byte*>(variable.memory.get());
    variable.storage = {.base = first + (-reinterpret_cast<uintptr_t>(first) & (page - 1)),
                        .size = static_cast<size_t>(declaration.size),
                        .name = SourceName(declaration)};
  }
  for (auto& [name, variable] : variables_) {
    Initialize(outline.variables.at(name), variable.storage.base);
  }
  for (const auto& [name, variable] : variables_) memory_.AddLasting(variable.storage);
}

Variables::~Variables() {
  for (const auto& [name, variable] : variables_) memory_.Free(AddressOf(name), {});
}

bool Variables::AnyWritten() const {
  return std::ranges::any_of(variables_, [&](const auto& variable) {
    const Allocation* allocation = memory_.Locate(AddressOf(variable.first)).allocation;
    return allocation != nullptr && allocation->shadow.last_write != 0;
  });
}

std::span<std::byte> Variables::Bytes(std::string_view name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end()) return {};
  return {found->second.storage.base, found->second.storage.size};
}

Address Variables::AddressOf(std::string_view name) const {
  return memory_.FromHost(reinterpret_cast<uintptr_t>(Bytes(name).data()));
}

void Variables::Initialize(const Declaration& declaration, std::byte* bytes) const {
  const int size = declaration.type.size();
  int64_t offset = 0;
  for (Lexer in(declaration.initializer); !in.AtEnd();) {
    if (in.Takes("{") || in.Takes("}") || in.Takes(",")) continue;
    if (offset + size > declaration.size) in.Fail();
    const uint64_t bits = Evaluate(in, declaration.type);
    std::memcpy(bytes + offset, &bits, size);
    offset += size;
  }
}

// A number, a pointer such as generic(table)+4, or one byte of a pointer: 0xff00(generic(table)).
// Pointers are host addresses, which unlike the machine's stay the same from case to case.
uint64_t Variables::Evaluate(Lexer& in, const Type& type) const {
  uint64_t mask = ~uint64_t{0};
  if (IsNumber(in.Peek())) {
    if (IsFloat(type.element) && !in.Peek().starts_with("0f") && !in.Peek().starts_with("0d")) {
      in.Fail();
    }
    mask = in.Integer();
    if (!in.Takes("(")) return mask;
  }
  if (in.Takes("generic")) in.Expect("(");
  auto pointer = reinterpret_cast<uintptr_t>(Bytes(in.Next()).data());
  in.Takes(")");
  if (in.Takes("+")) pointer += in.Integer();
  in.Takes(")");
  return mask == 0 ? 0 : (pointer & mask) >> std::countr_zero(mask);
}

}  // namespace kwitness::ptx
