// Turns SIGINT and SIGTERM into a stop request.
#pragma once

#include <stop_token>

#include "absl/time/time.h"

namespace coldshard::cli {

// Call once, before any other thread starts. A second signal, or a process that is still running
// ten seconds after the first, exits on the spot: every step of coldshard survives that.
// Also makes a closed pipe an error to the writer, where it would have killed the process.
std::stop_token WatchForInterrupts();

// Adds to the time that the process has after the first signal. Call it before that signal.
void AllowMoreTimeToStop(absl::Duration more);

}  // namespace coldshard::cli
