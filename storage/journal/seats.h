// The coordinators that share a journal. Call these inside a transaction of the JournalDb.
#pragma once

#include <cstdint>
#include <string>

#include "storage/journal/txn.h"

namespace coldshard {

struct SeatRecord {
  std::string name;
  bool has_stores = false;  // Whether it opens a root or a shard in its own process.
  int64_t until_ms = 0;     // It counts as gone from then on.
};

// Takes or keeps a seat. ALREADY_EXISTS if another is taken and either has stores: "its own
// process" would then be two places.
absl::Status TakeSeat(JournalTxn& db, const SeatRecord& seat, int64_t now_ms);
absl::Status LeaveSeat(JournalTxn& db, const std::string& name);

}  // namespace coldshard
