// Named numbers and text that a checkpoint carries beside its field.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <latkit/core/error.hpp>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace latkit::io {

/// Values by name, such as `{{"step", 1200}, {"time", 0.3}}`. Members are local. Those that read a
/// value throw if there is none of that name and kind.
class Attributes {
 public:
  /// An integer, a real number, text, or a list of either kind of number.
  using Value = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                             std::vector<double>>;

  Attributes() = default;

  /// Sets each of the `values` in turn.
  Attributes(std::initializer_list<std::pair<std::string, Value>> values) {
    for (auto const& [name, value] : values) set(name, value);
  }

  /// Gives `name` a `value`, in place of any that it had.
  void set(std::string const& name, Value value) {
    values_.insert_or_assign(name, std::move(value));
  }

  /// Whether `name` has a value.
  bool contains(std::string const& name) const { return values_.contains(name); }
  /// Whether no name has one.
  bool empty() const { return values_.empty(); }
  /// All of them, in the order of their names' bytes.
  std::map<std::string, Value> const& all() const { return values_; }

  /// The integer called `name`.
  std::int64_t integer(std::string const& name) const {
    return get<std::int64_t>(name, "an integer");
  }

  /// The real number called `name`. An integer serves too.
  double real(std::string const& name) const {
    if (auto const* const whole = std::get_if<std::int64_t>(&at(name)))
      return static_cast<double>(*whole);
    return get<double>(name, "a number");
  }

  /// The text called `name`.
  std::string text(std::string const& name) const { return get<std::string>(name, "text"); }

  /// The list of integers called `name`.
  std::vector<std::int64_t> integers(std::string const& name) const {
    return get<std::vector<std::int64_t>>(name, "a list of integers");
  }

  /// The list of real numbers called `name`.
  std::vector<double> reals(std::string const& name) const {
    return get<std::vector<double>>(name, "a list of real numbers");
  }

  /// Whether `other` has the same names and values.
  bool operator==(Attributes const& other) const = default;

 private:
  Value const& at(std::string const& name) const {
    auto const found = values_.find(name);
    if (found == values_.end()) detail::fail_usage("there is no attribute \"", name, "\"");
    return found->second;
  }

  template <class T>
  T get(std::string const& name, char const* kind) const {
    auto const* const value = std::get_if<T>(&at(name));
    if (value == nullptr) detail::fail_usage("the attribute \"", name, "\" is not ", kind);
    return *value;
  }

  std::map<std::string, Value> values_;
};

}  // namespace latkit::io
