// Drives the migrations of one job, copying the next group while earlier ones are being purged.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <span>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "server/coordinator/attempt.h"

namespace coldshard {

// Someone else has begun or finished a move of the session since we looked.
bool LostRace(const Setback& setback);

// For use from one thread. A method fails only when the whole job should stop: the journal cannot
// be written, a disk is full, the root stays locked, or the caller has gone.
class Mover {
 public:
  // Told, on that thread, of each session that has not moved and will not be tried again.
  using OnSetback = std::function<void(const Setback& setback)>;

  // With `on_full_disk`, a full disk stops the job only if no archive could get past it. The
  // migrations that any other holds up stay open, and go there in place of `on_setback`.
  Mover(Project& project, Job& job, OnSetback on_setback, OnSetback on_full_disk = nullptr);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  ~Mover();

  // Journals a migration for each plan and runs it until it is published. Returns those that were.
  absl::StatusOr<Group> Start(std::span<const MovePlan> plans);

  // Start, on another thread, so that one group is copied while another is sealed. It waits for the
  // group that the last call started, and returns what was published of that one.
  absl::StatusOr<Group> StartAside(std::span<const MovePlan> plans);
  // The same wait, with nothing new to start.
  Group TakePublished();

  // Takes over open migrations whose lease is free, and does the same. One that is poisoned, or has
  // an outcome, is unwound; unless its source has finalized, for then it can only go forward.
  absl::Status Resume(std::vector<Migration> migrations);

  // Waits until everything published is purged.
  absl::Status AwaitPurges();

  // AwaitPurges. If `retry`, also tries what failed again, after its back-off, a few times.
  absl::Status Finish(bool retry);

 private:
  absl::StatusOr<std::vector<Group>> Begin(std::span<const MovePlan> plans);
  Group PublishAll(std::vector<Group> groups);
  Group Publish(Attempt& attempt);
  void PurgeUntilStopped();
  void Note(std::vector<Setback> setbacks);
  absl::Status Report();

  Project& project_;
  Job& job_;
  const OnSetback on_setback_;
  const OnSetback on_full_disk_;
  std::vector<Setback> to_retry_;
  std::map<MigrationId, int64_t> tries_;
  std::future<Group> aside_;

  absl::Mutex mutex_;
  std::deque<Migration> to_purge_ ABSL_GUARDED_BY(mutex_);
  int64_t queued_rows_ ABSL_GUARDED_BY(mutex_) = 0;
  bool purging_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<Setback> setbacks_ ABSL_GUARDED_BY(mutex_);
  std::thread purger_;
};

}  // namespace coldshard
