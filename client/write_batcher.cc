#include "client/write_batcher.h"

#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace coldshard {
namespace {

// One call travels while another commits.
constexpr int kCallsAtOnce = 2;
// The most that a write waits behind slow calls, such as those that restore a session.
constexpr std::chrono::milliseconds kPatience{5};

// Together, well under the service's limits.
constexpr size_t kMostWrites = 256;
constexpr size_t kMostWriteBytes = 16 << 10;

}  // namespace

absl::StatusOr<v1::WriteResponse> WriteBatcher::Write(const v1::WriteRequest& request,
                                                      WriteAlone alone, WriteTogether together) {
  if (request.ByteSizeLong() > kMostWriteBytes) {
    return alone();
  }
  Waiter me{.request = &request};
  if (const std::vector<Waiter*> group = AwaitTurn(me); !group.empty()) {
    const absl::Cleanup end_call = [&] { EndCall(group); };
    if (group.size() == 1) {
      return alone();
    }
    v1::WriteBatchRequest batch;
    for (const Waiter* each : group) {
      *batch.add_writes() = *each->request;
    }
    const v1::WriteBatchResponse reply = together(batch);
    for (int i = 0; reply.outcomes_size() == batch.writes_size() && i < batch.writes_size(); ++i) {
      if (reply.outcomes(i).has_written()) {
        group[i]->written = reply.outcomes(i).written();
      }
    }
  }
  return me.written ? *std::move(me.written) : alone();
}

std::vector<WriteBatcher::Waiter*> WriteBatcher::AwaitTurn(Waiter& me) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::unique_lock lock(mutex_);
  waiting_.push_back(&me);
  me.changed.wait(lock, [&] { return me.done || (!me.taken && waiting_.front() == &me); });
  std::vector<Waiter*> group;
  if (me.done) {
    return group;
  }
  me.changed.wait_until(lock, deadline, [&] { return calls_ < kCallsAtOnce; });
  ++calls_;
  for (; !waiting_.empty() && group.size() < kMostWrites; waiting_.pop_front()) {
    group.emplace_back(waiting_.front())->taken = true;
  }
  if (!waiting_.empty()) {
    waiting_.front()->changed.notify_one();
  }
  return group;
}

// Notifies under the lock, since a waiter that is done may go at any moment after it.
void WriteBatcher::EndCall(const std::vector<Waiter*>& group) {
  const std::lock_guard lock(mutex_);
  --calls_;
  if (!waiting_.empty()) {
    waiting_.front()->changed.notify_one();
  }
  for (Waiter* each : group) {
    each->done = true;
    each->changed.notify_one();
  }
}

}  // namespace coldshard
