// Building messages from text and integers.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace latkit::detail {

/// Text that it refers to, or an integer. Hundreds of messages differ only in the types of their
/// parts, and as lists of these they share one function.
class MessagePart {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  MessagePart(char const* text) : text_(text) {}
  MessagePart(std::string const& text) : text_(text) {}
  MessagePart(std::string_view text) : text_(text) {}
  template <std::integral Integer>
  MessagePart(Integer number) : bits_(number), is_number_(true) {
    if constexpr (std::is_signed_v<Integer>) is_negative_ = number < 0;
  }
  // NOLINTEND(google-explicit-constructor)

  void append_to(std::string& message) const {
    if (is_negative_) message += '-';
    if (is_number_) message += std::to_string(is_negative_ ? 0 - bits_ : bits_);
    message += text_;
  }

 private:
  std::string_view text_;
  unsigned long long bits_ = 0;
  bool is_number_ = false;
  bool is_negative_ = false;
};

[[gnu::noinline]] inline std::string join_parts(std::initializer_list<MessagePart> parts) {
  std::string message;
  for (MessagePart const& part : parts) part.append_to(message);
  return message;
}

/// Joins text and integers without consulting the locale.
template <class... Parts>
std::string concat(Parts const&... parts) {
  return join_parts({parts...});
}

template <class Parts>
std::string comma_separated(Parts const& parts) {
  std::string text;
  for (auto const& part : parts) text += concat(text.empty() ? "" : ", ", part);
  return text;
}

}  // namespace latkit::detail
