// Values of several types in one message.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

namespace latkit::detail {

/// Takes trivially copyable values, and strings and vectors of them, and gives them back in order.
class Parcel {
 public:
  Parcel() = default;
  explicit Parcel(std::vector<std::int64_t> words) : words_(std::move(words)) {}

  std::vector<std::int64_t>& words() { return words_; }
  bool has_more() const { return next_ < words_.size(); }

  template <class... Values>
  void put(Values const&... values) {
    (put_one(values), ...);
  }

  template <class... Values>
  void take(Values&... values) {
    (take_one(values), ...);
  }

 private:
  static std::size_t words_for(std::size_t bytes) {
    return (bytes + sizeof(std::int64_t) - 1) / sizeof(std::int64_t);
  }

  template <class T>
  void put_one(T const& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      put_bytes(&value, sizeof(T));
    } else {
      put_one(value.size());
      put_bytes(value.data(), value.size() * sizeof(*value.data()));
    }
  }

  template <class T>
  void take_one(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      take_bytes(&value, sizeof(T));
    } else {
      std::size_t size = 0;
      take_one(size);
      value.resize(size);
      take_bytes(value.data(), size * sizeof(*value.data()));
    }
  }

  void put_bytes(void const* from, std::size_t bytes) {
    std::size_t const at = words_.size();
    words_.resize(at + words_for(bytes));
    if (bytes > 0) std::memcpy(&words_[at], from, bytes);
  }

  void take_bytes(void* to, std::size_t bytes) {
    if (bytes > 0) std::memcpy(to, &words_[next_], bytes);
    next_ += words_for(bytes);
  }

  std::vector<std::int64_t> words_;
  std::size_t next_ = 0;
};

}  // namespace latkit::detail
