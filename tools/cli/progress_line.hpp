// The progress of a command, on a terminal.
#pragma once

#include <unistd.h>

#include <common/session.hpp>
#include <iostream>

#include "display.hpp"
#include "interruption.hpp"

namespace latkit::cli {

/// Shows rank 0's progress on a terminal, and clears it when it is dropped.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(ProgressLine const&) = delete;
  ProgressLine& operator=(ProgressLine const&) = delete;
  ~ProgressLine() {
    if (shown_ >= 0) std::cerr << "\r\033[K" << std::flush;
  }

  /// It also stops the call once a signal has been caught.
  ProgressCallback callback() {
    bool const shows = tools::world_rank() == 0 && isatty(STDERR_FILENO) != 0;
    return [this, shows](Progress const& progress) {
      throw_if_interrupted();
      if (!shows) return;
      auto const percent =
          static_cast<int>(100.0 * static_cast<double>(progress.done) /
                           static_cast<double>(std::max<std::int64_t>(1, progress.total)));
      if (std::exchange(shown_, percent) == percent) return;
      std::cerr << "\r\033[K" << percent << "% of " << size_text(progress.total) << std::flush;
    };
  }

 private:
  int shown_ = -1;
};

}  // namespace latkit::cli
