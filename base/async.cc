#include "base/async.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace coldshard {
namespace {

constexpr std::chrono::seconds kIdleTime{10};

class Threads {
 public:
  void Run(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    const bool has_thread = tasks_.size() <= idle_;
    lock.unlock();
    if (has_thread) {
      has_task_.notify_one();
    } else {
      std::thread([this] { Work(); }).detach();
    }
  }

 private:
  void Work() {
    while (const std::function<void()> task = Next()) {
      task();
    }
  }

  // Null if none comes in time.
  std::function<void()> Next() {
    std::unique_lock lock(mutex_);
    ++idle_;
    const bool found = has_task_.wait_for(lock, kIdleTime, [this] { return !tasks_.empty(); });
    --idle_;
    std::function<void()> task;
    if (found) {
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    return task;
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_ = 0;
};

}  // namespace

void RunAside(std::function<void()> task) {
  static auto* const threads = new Threads;  // Never destroyed, since idle threads outlive main.
  threads->Run(std::move(task));
}

}  // namespace coldshard
