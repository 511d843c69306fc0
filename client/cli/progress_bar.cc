#include "client/cli/progress_bar.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "absl/time/clock.h"
#include "client/cli/format.h"

namespace coldshard::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(100);
constexpr int kWidestBar = 30;
constexpr int kNarrowestBar = 5;

bool StderrIsTerminal() {
  const char* type = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (type == nullptr || std::string_view(type) != "dumb");
}

int TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string RenderProgress(const ProgressState& state, absl::Duration elapsed, int width) {
  const auto done = static_cast<double>(state.done);
  const auto rate = static_cast<int64_t>(done / std::max(absl::ToDoubleSeconds(elapsed), 1e-3));
  std::string line = state.in_bytes
                         ? fmt::format("{}  {}/s", FormatBytes(state.done), FormatBytes(rate))
                         : fmt::format("{}  {}  {} rows/s", FormatCount(state.done, "row"),
                                       FormatBytes(state.bytes), FormatCount(rate));
  if (state.total > state.done) {
    const double fraction = done / static_cast<double>(state.total);
    line = fmt::format("{:3}%  {}", static_cast<int>(100 * fraction), line);
    if (fraction > 0) {
      line += fmt::format("  {} left", FormatTimeSpan(elapsed * (1 / fraction - 1)));
    }
    // Sized for the longest figures, so that it does not jitter as they change.
    const int cells = std::min(width - 68, kWidestBar);
    if (cells >= kNarrowestBar) {
      line = fmt::format("[{:-<{}}] {}", std::string(static_cast<size_t>(fraction * cells), '#'),
                         cells, line);
    }
  }
  return line.substr(0, width);
}

ProgressBar::ProgressBar() : enabled_(StderrIsTerminal()), started_(absl::Now()) {}

void ProgressBar::Update(const ProgressState& state) {
  const absl::Time now = absl::Now();
  if (!enabled_ || (visible_ && now - drawn_ < kRedrawInterval)) {
    return;
  }
  // The last column stays empty, because some terminals wrap on reaching it.
  const std::string line = RenderProgress(state, now - started_, TerminalWidth() - 1);
  std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr);
  visible_ = true;
  drawn_ = now;
}

void ProgressBar::Clear() {
  if (visible_) {
    std::fputs("\r\x1b[K", stderr);
    visible_ = false;
  }
}

}  // namespace coldshard::cli
