// Fields in host memory, for the calls that compute where the eigenvectors are.
#pragma once

#include <latkit/core/detail/memory.hpp>
#include <latkit/plan/detail/transport_choice.hpp>

#include "memory.hpp"

namespace latkit::c {

/// The caller's fields if the GPU reaches them, and otherwise room for their copies.
class OnDevice {
 public:
  /// Collective.
  OnDevice(Communicator const& comm, Fields fields)
      : given_(fields), reached_(fields.begin(), fields.end()) {
    // The setting lets a CPU run this too.
    bool const stages =
        !std::same_as<Device, Host> || detail::transport_from_environment() == Transport::staged;
    if (!stages || fields.empty() || fields[0].memory != LATKIT_HOST) return;
    comm.collectively([&] {
      for (latkit_field& field : reached_) {
        if (field.pieces != nullptr) refuse("a fine vector in host memory must be in one piece");
        copies_.push_back(detail::allocate<Bytes>(
            "latkit::c::staged", field.sites * field.components * element_bytes(field.type)));
        field.data = copies_.back().data();
      }
    });
  }

  Fields fields() const { return reached_; }

  void upload() const {
    for (std::size_t i = 0; i < copies_.size(); ++i) Kokkos::deep_copy(copies_[i], original(i));
  }

  void download() const {
    for (std::size_t i = 0; i < copies_.size(); ++i) Kokkos::deep_copy(original(i), copies_[i]);
  }

 private:
  using Bytes = Kokkos::View<unsigned char*, Device::memory_space>;

  detail::Span<unsigned char, Kokkos::HostSpace> original(std::size_t i) const {
    return detail::Span<unsigned char, Kokkos::HostSpace>(
        static_cast<unsigned char*>(given_[i].data), copies_[i].size());
  }

  Fields given_;
  std::vector<latkit_field> reached_;
  std::vector<Bytes> copies_;
};

}  // namespace latkit::c
