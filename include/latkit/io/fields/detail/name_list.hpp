// The names of a set's fields, in their order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace latkit::detail::fieldset {

/// Finds the last field of each name.
class NameList {
 public:
  void add(std::string const& name, std::optional<std::string> const& rival = {}) {
    if (rival) rivals_[*rival] = std::ssize(names_);
    rivals_.erase(name);
    numbers_[name] = std::ssize(names_);
    names_.push_back(name);
  }

  std::vector<std::string> const& names() const { return names_; }
  bool contains(std::string const& name) const { return numbers_.contains(name); }
  bool has_duplicates() const { return numbers_.size() < names_.size(); }

  std::optional<std::int64_t> find(std::string const& name) const {
    for (auto const* const table : {&rivals_, &numbers_}) {
      if (auto const found = table->find(name); found != table->end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::int64_t> numbers_;
  std::unordered_map<std::string, std::int64_t> rivals_;
};

}  // namespace latkit::detail::fieldset
