// Sizes batches from measured lock time, and spaces them so that the application gets its turn.
#pragma once

#include <cstdint>

#include "absl/time/time.h"
#include "storage/storage_options.h"

namespace coldshard {

// Does no I/O and reads no clock. Not thread-safe.
class Pacer {
 public:
  explicit Pacer(const StorageOptions& options) : options_(options) {}

  // The work in a batch: a unit for each row, and one for each KiB.
  static int64_t Weight(int64_t rows, int64_t bytes) { return rows + bytes / kKiB; }

  void set_options(const StorageOptions& options) { options_ = options; }

  void NoteApplicationWrite(absl::Time now) { application_wrote_at_ = now; }
  bool ApplicationIsQuiet(absl::Time now) const;

  // The most that the next batch should weigh.
  int64_t BatchWeight(absl::Time now) const;

  // A batch of `weight` held the write lock for `held`, until `now`.
  void NoteBatch(int64_t weight, absl::Duration held, absl::Time now);

  // By then, every writer that was waiting in SQLite's busy handler has tried again.
  absl::Time next_batch_at() const { return next_batch_at_; }
  // A brief transaction may join those before it, while together they are within the lock time.
  absl::Time next_step_at() const { return next_step_at_; }

 private:
  absl::Duration LockTime(absl::Time now) const;

  StorageOptions options_;
  absl::Time application_wrote_at_ = absl::InfinitePast();
  absl::Time next_batch_at_ = absl::InfinitePast();
  absl::Time next_step_at_ = absl::InfinitePast();
  absl::Time last_gap_ended_at_ = absl::InfinitePast();
  absl::Duration unit_cost_ = absl::Microseconds(20);
  int64_t ceiling_ = 512;
};

}  // namespace coldshard
