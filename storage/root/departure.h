// A root as the source of an archive, up to the point of no return.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "storage/codec/session_hash.h"
#include "storage/feed/copies.h"
#include "storage/outcomes.h"
#include "storage/root/chunker.h"
#include "storage/root/eligibility.h"
#include "storage/root/root_file.h"
#include "storage/root/session_scan.h"

namespace coldshard {

// Thread-safe. Each method is the Store step of its name.
class Departure {
 public:
  explicit Departure(RootFile& file) : file_(file) {}

  absl::StatusOr<BatchResult> Prepare(const Batch& batch, const Progress& progress);
  absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink);
  absl::StatusOr<BatchResult> Hash(const Batch& batch, const Progress& progress);
  absl::StatusOr<BatchResult> Finalize(const Batch& batch, const Progress& progress);

  // Drops what is remembered about a move that is over.
  void Forget(Generation generation);

 private:
  // What one pass over a session's rows found.
  struct Reading {
    SessionDigest digest;
    std::vector<int64_t> last_rowids;  // By table.
    int64_t outside_writes = 0;        // RootFile's count when the pass began.
    Spans spans;                       // Of its revisions, if the feed is on.
  };
  struct Verdict;

  absl::Status RecordParents(const Batch& batch, Outcomes& outcomes, const Progress& progress);

  // Hashes the session, remembers the result, and feeds `chunker` if there is one.
  absl::StatusOr<Reading> ReadSession(SessionScan& scan, const Wanted& wanted, Chunker* chunker);
  std::optional<Reading> Recall(Generation generation);

  absl::StatusOr<Verdict> Judge(SessionScan& scan, const Eligibility& eligibility, const Move& move,
                                bool trust_memory);
  // False if a move was left undecided, because someone wrote after its remembered reading.
  absl::StatusOr<bool> TryFinalize(const Batch& batch, Outcomes& outcomes, const Progress& progress,
                                   bool trust_memory);

  RootFile& file_;
  absl::Mutex mutex_;
  // Saves reading a session twice. Losing it costs only time.
  std::map<Generation, Reading> readings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace coldshard
