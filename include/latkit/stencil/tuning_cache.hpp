// Where a tuner's results persist, and what they are keyed by.
#pragma once

#include <latkit/stencil/detail/hardware.hpp>
#include <string>
#include <vector>

namespace latkit {

/// One result of a tuner. The first four members are its key. Its members are local, and throw
/// nothing.
struct TuningEntry {
  /// The name that was given to `Tuner::choose`.
  std::string problem;
  /// Processor, device, back end, threads, ranks and compiler.
  std::string hardware;
  /// The version of latkit that measured it.
  std::string version;
  /// A hash of the names of the variants.
  std::string variants;
  /// The name of the fastest variant.
  std::string choice;
  /// The time of one run of it, on the slowest rank.
  double seconds = 0;

  /// Whether `other` is for the same problem, hardware, version and variants.
  bool has_key_of(TuningEntry const& other) const {
    return problem == other.problem && hardware == other.hardware && version == other.version &&
           variants == other.variants;
  }
};

/// Where a tuner's results persist; `io::tuning_file` makes one. Only rank 0 uses it, so its
/// members must be local. What they throw becomes a notice.
class TuningCache {
 public:
  TuningCache() = default;
  TuningCache(TuningCache const&) = delete;
  TuningCache& operator=(TuningCache const&) = delete;
  virtual ~TuningCache() = default;

  /// What notices call the cache, such as its path.
  virtual std::string name() const = 0;

  /// The entries that are whole. It appends to `notices` what the user should know, as of damage.
  virtual std::vector<TuningEntry> load(std::vector<std::string>& notices) const = 0;

  /// Keeps `entry` in place of the one with the same key, and keeps all others. It appends to
  /// `notices` what the user should know.
  virtual void store(TuningEntry const& entry, std::vector<std::string>& notices) const = 0;
};

}  // namespace latkit
