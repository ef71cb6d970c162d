// What a tuner chooses among, and how it compares them.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace latkit {

/// One way to do a job. All ranks call its functions together, so they may communicate; then they
/// must throw on all ranks or on none.
struct Variant {
  /// Stands for it in the cache and in notices. It must not be empty, or that of another variant.
  std::string name;

  /// Does the job once. This is what is timed.
  std::function<void()> run;

  /// Optional, and not timed. It is called before `run` whenever another variant has run since.
  std::function<void()> prepare = {};
};

/// How variants are timed and compared.
struct RaceOptions {
  /// Variants that stay close to the best run this often. Those far behind stop after 3 runs.
  int rounds = 15;
  /// Close variants go on until they have run for this long each.
  double seconds = 0.02;
  /// How far a variant's output may be from the first one's, over its largest magnitude. By default
  /// 1e-4 for float and 1e-10 for double.
  std::optional<double> tolerance = {};
};

}  // namespace latkit
