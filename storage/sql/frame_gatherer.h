// Makes a large commit cheaper by joining its writes to the write-ahead log.
//
// SQLite writes each frame with two system calls, neither aligned to a page, and for a purge those
// cost as much as the deletes. The bytes that reach the file, and their order, do not change: all
// earlier frames are written before the commit frame, and so before anyone can see the commit.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "storage/sql/interposer.h"

namespace coldshard {

// Lives for the length of one COMMIT, on the thread that runs it. Frames that are still gathered
// when it ends belong to a commit that failed, and are dropped.
class FrameGatherer {
 public:
  // Does nothing unless `log`, a write-ahead log, is open.
  explicit FrameGatherer(sqlite3_file* log);

 private:
  int Write(std::string_view bytes, int64_t offset);
  int RealWrite(std::string_view bytes, int64_t offset);
  int Flush();

  Interposer<FrameGatherer> log_;
  std::string gathered_;
  int64_t gathered_at_ = 0;
  bool committing_ = false;
};

}  // namespace coldshard
