// Turns SIGINT and SIGTERM into a stop request.
#pragma once

#include <stop_token>

namespace coldshard::cli {

// Call once, before any other thread starts. A second signal, or a process that is still running
// ten seconds after the first, exits on the spot: every step of coldshard survives that.
// Also makes a closed pipe an error to the writer, where it would have killed the process.
std::stop_token WatchForInterrupts();

}  // namespace coldshard::cli
