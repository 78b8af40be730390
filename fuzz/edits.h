// Reads a fuzzer's input as edits to a value that lists its Fields. Edits keep their meaning when a
// field is added, where a saved encoding would no longer be read.
//
// Each number, list and optional in the value is a place. An edit is a place's number in two bytes,
// a byte for what to do there, and what that needs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/bytes.h"

namespace kwitness {

class Edits {
 public:
  explicit Edits(std::span<const std::byte> bytes) : reader_(bytes) {}

  void ApplyTo(auto& value) {
    // More would let a list that holds lists double each time.
    constexpr int kMostEdits = 24;
    try {
      for (int edits = 0; edits < kMostEdits; ++edits) {
        until_place_ = -1;
        Visit(value);
        const int64_t places = -1 - until_place_;
        until_place_ = reader_.Next<uint16_t>() % places;
        Visit(value);
      }
    } catch (const MalformedBytes&) {
      return;  // The input has run out.
    }
  }

 private:
  bool IsThePlace() { return until_place_-- == 0; }
  size_t Below(size_t limit) { return reader_.Next<uint8_t>() % limit; }

  template <Plain T>
  void Change(T& number) {
    const size_t action = Below(3);
    if (action == 0 || std::is_same_v<T, bool>) return reader_.Get(number);
    const auto small = reader_.Next<int8_t>();
    if constexpr (std::is_integral_v<T>) {
      number = static_cast<T>(static_cast<uint64_t>(action == 1 ? number : 0) + small);
    } else {
      number = static_cast<T>(small);
    }
  }

  template <typename Sequence>
  void VisitSequence(Sequence& items) {
    using Item = typename Sequence::value_type;
    if (IsThePlace()) {
      const size_t action = Below(Plain<Item> ? 12 : 4);
      if (action == 0 || items.empty()) return items.push_back(Item{});
      const auto item = items.begin() + reader_.Next<uint16_t>() % items.size();
      if (action == 1) items.erase(item);
      if (action == 2) items.erase(item, items.end());
      if (action == 3) items.insert(item, Item(*item));
      if constexpr (Plain<Item>) {
        if (action > 3) Change(*item);
      }
    } else if constexpr (!Plain<Item>) {
      for (Item& item : items) Visit(item);
    }
  }

  void Visit(Plain auto& number) {
    if (IsThePlace()) Change(number);
  }
  void Visit(std::monostate /*none*/) {}
  void Visit(std::string& text) { VisitSequence(text); }
  template <typename T>
  void Visit(std::vector<T>& items) {
    VisitSequence(items);
  }
  template <typename K, typename V>
  void Visit(std::map<K, V>& entries) {
    if (IsThePlace() && entries.erase(K{}) == 0) entries[K{}];
    for (auto& entry : entries) Visit(entry.second);
  }
  template <typename T>
  void Visit(std::optional<T>& value) {
    if (IsThePlace()) value = value ? std::optional<T>() : std::optional<T>(T{});
    if (value) Visit(*value);
  }
  template <typename... Ts>
  void Visit(std::variant<Ts...>& value) {
    std::visit([this](auto& held) { this->Visit(held); }, value);
  }
  template <HasFields T>
  void Visit(T& value) {
    std::apply([this](auto&... field) { (this->Visit(field), ...); }, T::Fields(value));
  }

  ByteReader reader_;
  int64_t until_place_ = -1;
};

}  // namespace kwitness
