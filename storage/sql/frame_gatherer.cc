#include "storage/sql/frame_gatherer.h"

namespace coldshard {
namespace {

// A frame starts with 24 bytes, of which the second four are nonzero only in a commit frame
// (https://sqlite.org/fileformat2.html, section 4.1).
constexpr size_t kFrameHeaderBytes = 24;
constexpr std::string_view kNotACommit("\0\0\0\0", 4);

// SQLite's Unix layer takes less than 128 KiB in one write.
constexpr size_t kMostBytes = 128 * 1024 - 1;

}  // namespace

FrameGatherer::FrameGatherer(sqlite3_file* log)
    : log_(log), real_(log == nullptr ? nullptr : log->pMethods) {
  if (real_ == nullptr) {
    return;
  }
  methods_ = {*real_, this};
  methods_.table.xWrite = [](sqlite3_file* file, const void* bytes, int size,
                             sqlite3_int64 offset) {
    return Of(file).Write({static_cast<const char*>(bytes), static_cast<size_t>(size)}, offset);
  };
  methods_.table.xRead = [](sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
    const int code = Of(file).Flush();
    return code == SQLITE_OK ? Of(file).real_->xRead(file, bytes, size, offset) : code;
  };
  log_->pMethods = &methods_.table;
}

FrameGatherer::~FrameGatherer() {
  if (real_ != nullptr) {
    log_->pMethods = real_;
  }
}

FrameGatherer& FrameGatherer::Of(sqlite3_file* file) {
  return *reinterpret_cast<const Methods*>(file->pMethods)->owner;
}

int FrameGatherer::Write(std::string_view bytes, int64_t offset) {
  const bool is_header = bytes.size() == kFrameHeaderBytes;
  committing_ |= is_header && bytes.substr(4, 4) != kNotACommit;
  if (committing_ || offset != gathered_at_ + std::ssize(gathered_) ||
      gathered_.size() + bytes.size() > kMostBytes) {
    if (const int code = Flush(); code != SQLITE_OK) {
      return code;
    }
  }
  // Only the header of a frame that is not the last starts a run, so a commit frame always follows.
  if (committing_ || (gathered_.empty() && !is_header)) {
    return real_->xWrite(log_, bytes.data(), static_cast<int>(bytes.size()), offset);
  }
  gathered_at_ = gathered_.empty() ? offset : gathered_at_;
  gathered_.append(bytes);
  return SQLITE_OK;
}

int FrameGatherer::Flush() {
  const int code =
      gathered_.empty()
          ? SQLITE_OK
          : real_->xWrite(log_, gathered_.data(), static_cast<int>(gathered_.size()), gathered_at_);
  gathered_.clear();
  return code;
}

}  // namespace coldshard
