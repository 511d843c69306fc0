#include "storage/root/chunker.h"

#include <utility>

namespace coldshard {

Chunker::Chunker(const Layout& layout, const StorageOptions& options)
    : layout_(layout),
      encoded_layout_(EncodeLayout(layout)),
      options_(options),
      encoder_(static_cast<int>(options.compression_level)) {}

void Chunker::Start(const Wanted& wanted, const ChunkSink& send) {
  send_ = &send;
  generation_ = wanted.generation;
  first_row_ = wanted.first_row;
  next_row_ = 0;
  bytes_ = 0;
  sent_any_ = false;
  runs_.clear();
}

int64_t Chunker::room_rows() const {
  return first_row_ - next_row_ + (next_row_ < first_row_ ? 0 : options_.chunk_rows);
}

absl::Status Chunker::Add(RowRun run) {
  next_row_ += std::ssize(run);
  if (next_row_ <= first_row_) {
    return absl::OkStatus();
  }
  bytes_ += std::ssize(run.all_content());
  if (!runs_.empty() && runs_.back().table() == run.table()) {
    runs_.back().Append(run);
  } else {
    runs_.push_back(std::move(run));
  }
  return room_rows() > 0 && room_bytes() > 0 ? absl::OkStatus() : Send();
}

absl::Status Chunker::Finish() { return runs_.empty() && sent_any_ ? absl::OkStatus() : Send(); }

absl::Status Chunker::Send() {
  ASSIGN_OR_RETURN(Chunk chunk, encoder_.Encode(runs_, layout_, generation_, first_row_));
  first_row_ = chunk.end_row();
  bytes_ = 0;
  sent_any_ = true;
  runs_.clear();
  return (*send_)(encoded_layout_, std::move(chunk));
}

}  // namespace coldshard
