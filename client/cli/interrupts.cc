#include "client/cli/interrupts.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace coldshard::cli {

namespace {

std::atomic<int64_t> patience_seconds = 10;

}  // namespace

void AllowMoreTimeToStop(absl::Duration more) { patience_seconds += absl::ToInt64Seconds(more); }

std::stop_token WatchForInterrupts() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source stop;
  std::thread([signals, stop]() mutable {
    int received = 0;
    sigwait(&signals, &received);
    stop.request_stop();
    const timespec patience = {.tv_sec = patience_seconds};
    while (sigtimedwait(&signals, nullptr, &patience) < 0 && errno == EINTR) {
    }
    std::_Exit(EXIT_FAILURE);
  }).detach();
  return stop.get_token();
}

}  // namespace coldshard::cli
