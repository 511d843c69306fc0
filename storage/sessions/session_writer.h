// Callers' writes: atomic, applied once, and sharing commits with those that arrive alongside.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "storage/root/root_file.h"
#include "storage/sessions/mutation.h"

namespace coldshard {

struct SessionWrite {
  SessionKey key;  // As the caller gave it.
  std::string request_id;
  std::vector<Mutation> mutations;
  bool delete_session = false;  // In place of mutations.
  // Asked just before the write is applied, which it then is not.
  std::function<bool()> cancelled = [] { return false; };
};

struct WriteResult {
  int64_t changed_rows = 0;
  bool replayed = false;
  SessionKey archived_as;  // If set, nothing was written: restore this session, and call again.
};

// Thread-safe.
class SessionWriter {
 public:
  explicit SessionWriter(RootFile& file) : file_(file) {}

  // OK means that the write survives power loss.
  absl::StatusOr<WriteResult> Write(const Binding& binding, const SessionWrite& write);

  // Write, for each in turn. One's failure is nothing to the others.
  std::vector<absl::StatusOr<WriteResult>> WriteEach(const Binding& binding,
                                                     std::span<const SessionWrite> writes);

 private:
  struct Waiter {
    const SessionWrite* write = nullptr;
    std::string digest;
    absl::StatusOr<WriteResult> result = WriteResult{};
    bool done = false;
  };

  // Returns once all of `mine`, which is not empty, are done.
  void AwaitCommits(const Binding& binding, const std::vector<Waiter*>& mine);
  void Commit(const Binding& binding, std::vector<Waiter*> group);

  RootFile& file_;
  absl::Mutex mutex_;
  std::deque<Waiter*> waiting_ ABSL_GUARDED_BY(mutex_);
  bool committing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace coldshard
