#include "storage/sql/frame_gatherer.h"

#include "storage/sql/wal_format.h"

namespace coldshard {
namespace {

// The second four bytes of a frame's header are nonzero only in a commit frame.
constexpr std::string_view kNotACommit("\0\0\0\0", 4);

// SQLite's Unix layer takes less than 128 KiB in one write.
constexpr size_t kMostBytes = 128 * 1024 - 1;

}  // namespace

FrameGatherer::FrameGatherer(sqlite3_file* log) : log_(*this, log) {
  log_.methods().xWrite = [](sqlite3_file* file, const void* bytes, int size,
                             sqlite3_int64 offset) {
    return Interposer<FrameGatherer>::OwnerOf(file).Write(
        {static_cast<const char*>(bytes), static_cast<size_t>(size)}, offset);
  };
  log_.methods().xRead = [](sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
    FrameGatherer& self = Interposer<FrameGatherer>::OwnerOf(file);
    const int code = self.Flush();
    return code == SQLITE_OK ? self.log_.real().xRead(file, bytes, size, offset) : code;
  };
}

int FrameGatherer::Write(std::string_view bytes, int64_t offset) {
  const bool is_header = bytes.size() == wal::kFrameHeaderBytes;
  committing_ |= is_header && bytes.substr(4, 4) != kNotACommit;
  if (committing_ || offset != gathered_at_ + std::ssize(gathered_) ||
      gathered_.size() + bytes.size() > kMostBytes) {
    if (const int code = Flush(); code != SQLITE_OK) {
      return code;
    }
  }
  // Only the header of a frame that is not the last starts a run, so a commit frame always follows.
  if (committing_ || (gathered_.empty() && !is_header)) {
    return RealWrite(bytes, offset);
  }
  gathered_at_ = gathered_.empty() ? offset : gathered_at_;
  gathered_.append(bytes);
  return SQLITE_OK;
}

int FrameGatherer::RealWrite(std::string_view bytes, int64_t offset) {
  return log_.real().xWrite(log_.file(), bytes.data(), static_cast<int>(bytes.size()), offset);
}

int FrameGatherer::Flush() {
  const int code = gathered_.empty() ? SQLITE_OK : RealWrite(gathered_, gathered_at_);
  gathered_.clear();
  return code;
}

}  // namespace coldshard
