// Work on other threads, which are kept for a while: starting one costs more than many a task does.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <type_traits>
#include <utility>

namespace coldshard {

// Starts `task` at once, on an idle thread or else a new one. So tasks may block, and wait for one
// another.
void RunAside(std::function<void()> task);

// RunAside, for a task with a result. Unlike std::async's, the future does not wait when it is
// destroyed: either wait for it, or have the task own all that it uses.
template <typename Task>
std::future<std::invoke_result_t<Task>> Async(Task task) {
  const auto packaged =
      std::make_shared<std::packaged_task<std::invoke_result_t<Task>()>>(std::move(task));
  auto result = packaged->get_future();
  RunAside([packaged] { (*packaged)(); });
  return result;
}

}  // namespace coldshard
