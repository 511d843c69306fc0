#include "client/cli/interrupts.h"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace coldshard::cli {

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
    constexpr timespec kPatience = {.tv_sec = 10};
    while (sigtimedwait(&signals, nullptr, &kPatience) < 0 && errno == EINTR) {
    }
    std::_Exit(EXIT_FAILURE);
  }).detach();
  return stop.get_token();
}

}  // namespace coldshard::cli
