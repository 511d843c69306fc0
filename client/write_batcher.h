// Lets writes that several threads make at once share a call, which costs more than a small write.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "coldshard/v1/sessions.pb.h"

namespace coldshard {

// Thread-safe. It has no thread of its own: the writer that has waited longest makes the call.
class WriteBatcher {
 public:
  using WriteAlone = absl::FunctionRef<absl::StatusOr<v1::WriteResponse>()>;
  // One attempt, whose reply is empty if it failed.
  using WriteTogether = absl::FunctionRef<v1::WriteBatchResponse(v1::WriteBatchRequest& batch)>;

  // Whatever a batch leaves undone or in doubt is left to `alone`, so a failure is always that
  // function's. The request id makes the repeat safe.
  absl::StatusOr<v1::WriteResponse> Write(const v1::WriteRequest& request, WriteAlone alone,
                                          WriteTogether together);

 private:
  struct Waiter {
    const v1::WriteRequest* request = nullptr;
    std::condition_variable changed;
    bool taken = false;
    bool done = false;
    std::optional<v1::WriteResponse> written;
  };

  // Empty if another writer has made the call for `me`.
  std::vector<Waiter*> AwaitTurn(Waiter& me);
  void EndCall(const std::vector<Waiter*>& group);

  std::mutex mutex_;
  std::deque<Waiter*> waiting_;
  int calls_ = 0;
};

}  // namespace coldshard
