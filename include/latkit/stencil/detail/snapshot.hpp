// Copies of what the variants of a tuning run write: to restore it, and to compare their outputs.
#pragma once

#include <latkit/stencil/tuned_data.hpp>
#include <optional>
#include <vector>

namespace latkit::detail {

/// Puts the data back when it goes, also if a variant threw.
class Snapshot {
 public:
  explicit Snapshot(std::vector<TunedData> const& data) : data_(data) {
    for (TunedData const& item : data) {
      copies_.push_back({item.allocate_copy(), item.allocate_copy(), item.allocate_copy()});
      item.save(copies_.back().original);
    }
  }
  Snapshot(Snapshot const&) = delete;
  Snapshot& operator=(Snapshot const&) = delete;
  ~Snapshot() { restore(); }

  void restore() const {
    for (std::size_t i = 0; i < data_.size(); ++i) data_[i].restore(copies_[i].original);
  }

  void keep_as_reference() const {
    for (std::size_t i = 0; i < data_.size(); ++i) data_[i].save(copies_[i].reference);
  }

  bool matches_reference(std::optional<double> const& tolerance) const {
    for (std::size_t i = 0; i < data_.size(); ++i) {
      data_[i].save(copies_[i].result);
      if (!data_[i].agree(copies_[i].reference, copies_[i].result, tolerance)) return false;
    }
    return true;
  }

 private:
  struct Copies {
    TunedData::Copy original;
    TunedData::Copy reference;
    TunedData::Copy result;
  };

  std::vector<TunedData> const& data_;
  std::vector<Copies> copies_;
};

}  // namespace latkit::detail
