// One line of progress on stderr, if that is a terminal.
#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace coldshard::cli {

struct ProgressState {
  // Rows; or with `in_bytes`, bytes. A total that is not above `done` is taken as unknown.
  int64_t done = 0;
  int64_t total = 0;
  bool in_bytes = false;
  int64_t bytes = 0;  // The size of the rows done.
};

// At most `width` columns: the bar shrinks, and then the figures are cut.
std::string RenderProgress(const ProgressState& state, absl::Duration elapsed, int width);

// Destroying it clears the line.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  void Update(const ProgressState& state);

  // Call before printing anything else. The next update draws the line again.
  void Clear();

 private:
  bool enabled_;
  bool visible_ = false;
  absl::Time started_;
  absl::Time drawn_;
};

}  // namespace coldshard::cli
