// Where a tuner's results persist, and what they are keyed by.
#pragma once

#include <latkit/stencil/detail/hardware.hpp>
#include <string>
#include <vector>

namespace latkit {

/// One result of a tuner. Its members are local, and throw nothing.
struct TuningEntry {
  std::string problem;
  /// Processor, device, back end, threads, ranks and compiler.
  std::string hardware;
  /// latkit's.
  std::string version;
  /// A hash of the names of the variants.
  std::string variants;
  std::string choice;
  double seconds = 0;

  bool has_key_of(TuningEntry const& other) const {
    return problem == other.problem && hardware == other.hardware && version == other.version &&
           variants == other.variants;
  }
};

/// See `io::tuning_file`. Only rank 0 uses it. What it throws becomes a notice. Its members are
/// local.
class TuningCache {
 public:
  TuningCache() = default;
  TuningCache(TuningCache const&) = delete;
  TuningCache& operator=(TuningCache const&) = delete;
  virtual ~TuningCache() = default;

  /// For notices.
  virtual std::string name() const = 0;
  /// The entries that are whole.
  virtual std::vector<TuningEntry> load(std::vector<std::string>& notices) const = 0;
  /// Replaces the entry with the same key, and keeps all others.
  virtual void store(TuningEntry const& entry, std::vector<std::string>& notices) const = 0;
};

}  // namespace latkit
