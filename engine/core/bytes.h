// A compact encoding for values that pass between kwitness's own processes. It has no version, so
// it is stored only in caches, which another release may discard.
//
// A struct takes part by listing its members:
//   static auto Fields(auto& self) { return std::tie(self.a, self.b); }
// Numbers are little-endian, sequences have a u32 count first, an optional has a u8 flag first and
// a variant a u8 index.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace kwitness::inline core {

using Bytes = std::vector<std::byte>;

class MalformedBytes : public std::runtime_error {
 public:
  MalformedBytes() : std::runtime_error("malformed message") {}
};

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <typename T>
concept HasFields = requires(T& value) { T::Fields(value); };

class ByteWriter {
 public:
  Bytes Take() {
    bytes_.resize(std::exchange(size_, 0));
    return std::move(bytes_);
  }

  void Put(const Plain auto& value) { PutRaw(&value, sizeof value); }
  void Put(std::monostate /*none*/) {}
  void Put(const std::string& text) { PutSequence(text); }
  template <typename T>
  void Put(const std::vector<T>& items) {
    PutSequence(items);
  }
  template <Plain T, size_t N>
  void Put(const std::array<T, N>& items) {
    PutRaw(items.data(), sizeof items);
  }
  template <typename K, typename V>
  void Put(const std::map<K, V>& entries) {
    Put(static_cast<uint32_t>(entries.size()));
    for (const auto& [key, value] : entries) {
      Put(key);
      Put(value);
    }
  }
  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }
  template <typename... Ts>
  void Put(const std::variant<Ts...>& value) {
    Put(static_cast<uint8_t>(value.index()));
    std::visit([this](const auto& held) { this->Put(held); }, value);
  }
  template <HasFields T>
  void Put(const T& value) {
    std::apply([this](const auto&... field) { (this->Put(field), ...); }, T::Fields(value));
  }

 private:
  void PutRaw(const void* data, size_t size) {
    if (size_ + size > bytes_.size()) Grow(size);
    if (size > 0) std::memcpy(bytes_.data() + size_, data, size);
    size_ += size;
  }

  // Not inlined, so that writing a small field costs only a comparison and a store.
  [[gnu::noinline]] void Grow(size_t more) { bytes_.resize(size_ + std::max(more, size_) + 512); }

  template <typename Sequence>
  void PutSequence(const Sequence& items) {
    Put(static_cast<uint32_t>(items.size()));
    if constexpr (Plain<typename Sequence::value_type>) {
      PutRaw(items.data(), items.size() * sizeof(typename Sequence::value_type));
    } else {
      for (const auto& item : items) Put(item);
    }
  }

  Bytes bytes_;
  size_t size_ = 0;  // Bytes written so far. The rest of `bytes_` is spare capacity.
};

// Throws MalformedBytes rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool AtEnd() const { return rest_.empty(); }

  template <typename T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }

  void Get(Plain auto& value) { Extract(&value, sizeof value); }
  void Get(bool& value) { value = Next<uint8_t>() != 0; }
  void Get(std::monostate /*none*/) {}
  void Get(std::string& text) { GetSequence(text); }
  template <typename T>
  void Get(std::vector<T>& items) {
    GetSequence(items);
  }
  template <Plain T, size_t N>
  void Get(std::array<T, N>& items) {
    Extract(items.data(), sizeof items);
  }
  template <typename K, typename V>
  void Get(std::map<K, V>& entries) {
    for (auto count = Next<uint32_t>(); count > 0; --count) Get(entries[Next<K>()]);
  }
  template <typename T>
  void Get(std::optional<T>& value) {
    if (Next<bool>()) value = Next<T>();
  }
  template <typename... Ts>
  void Get(std::variant<Ts...>& value) {
    const size_t wanted = Next<uint8_t>();
    if (wanted >= sizeof...(Ts)) throw MalformedBytes();
    size_t index = 0;
    ((index++ == wanted ? Get(value.template emplace<Ts>()) : void()), ...);
  }
  template <HasFields T>
  void Get(T& value) {
    std::apply([this](auto&... field) { (this->Get(field), ...); }, T::Fields(value));
  }

 private:
  void Extract(void* data, size_t size) {
    if (size > rest_.size()) throw MalformedBytes();
    if (size > 0) std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }

  template <typename Sequence>
  void GetSequence(Sequence& items) {
    using Item = typename Sequence::value_type;
    const size_t count = Next<uint32_t>();
    if (count > rest_.size()) throw MalformedBytes();
    items.resize(count);
    if constexpr (Plain<Item>) {
      Extract(items.data(), count * sizeof(Item));
    } else {
      for (Item& item : items) Get(item);
    }
  }

  std::span<const std::byte> rest_;
};

Bytes ToBytes(const auto& value) {
  ByteWriter writer;
  writer.Put(value);
  return writer.Take();
}

template <typename T>
T FromBytes(std::span<const std::byte> bytes) {
  ByteReader reader(bytes);
  T value = reader.Next<T>();
  if (!reader.AtEnd()) throw MalformedBytes();
  return value;
}

}  // namespace kwitness::inline core
