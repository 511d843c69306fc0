#include "storage/root/chunker.h"

#include <algorithm>
#include <utility>

#include "base/async.h"
#include "base/status.h"

namespace coldshard {

Chunker::Chunker(const Layout& layout, const StorageOptions& options, PieceSink send)
    : layout_(layout),
      encoded_layout_(EncodeLayout(layout)),
      options_(options),
      send_(std::move(send)),
      encoder_(static_cast<int>(options.compression_level)) {}

Chunker::~Chunker() {
  if (compressing_.valid()) {
    compressing_.wait();
  }
}

void Chunker::Start(size_t position, const Wanted& wanted) {
  position_ = position;
  generation_ = wanted.generation;
  first_row_ = wanted.first_row;
  next_row_ = 0;
  bytes_ = 0;
  cut_any_ = false;
  runs_.clear();
}

int64_t Chunker::room_rows() const {
  return first_row_ - next_row_ + (next_row_ < first_row_ ? 0 : options_.chunk_rows);
}

absl::Status Chunker::Add(RowRun run) {
  next_row_ += std::ssize(run);
  if (next_row_ <= first_row_) {
    return sent_;
  }
  bytes_ += std::ssize(run.all_content());
  if (!runs_.empty() && runs_.back().table() == run.table()) {
    runs_.back().Append(run);
  } else {
    runs_.push_back(std::move(run));
  }
  return room_rows() > 0 && room_bytes() > 0 ? sent_ : Cut();
}

absl::Status Chunker::Finish() { return runs_.empty() && cut_any_ ? sent_ : Cut(); }

absl::Status Chunker::Fail(Piece failure) {
  drafts_.push_back({.piece = std::move(failure)});
  return sent_;
}

absl::Status Chunker::Cut() {
  drafts_.push_back({{.wanted = position_, .chunk = {.first_row = first_row_}},
                     generation_,
                     std::exchange(runs_, {})});
  const int64_t rows = std::max<int64_t>(next_row_ - first_row_, 0);
  first_row_ += rows;
  draft_rows_ += rows;
  draft_bytes_ += std::exchange(bytes_, 0);
  cut_any_ = true;
  if (draft_rows_ < options_.chunk_rows && draft_bytes_ < options_.chunk_bytes) {
    return sent_;
  }
  draft_rows_ = draft_bytes_ = 0;
  std::vector<Piece> compressed = TakeCompressed();
  compressing_ = Async([this, drafts = std::exchange(drafts_, {})]() mutable {
    return Compress(std::move(drafts));
  });
  return Send(std::move(compressed));
}

absl::Status Chunker::Flush() {
  RETURN_IF_ERROR(Send(TakeCompressed()));
  draft_rows_ = draft_bytes_ = 0;
  return Send(Compress(std::exchange(drafts_, {})));
}

std::vector<Piece> Chunker::Compress(std::vector<Draft> drafts) {
  std::vector<Piece> pieces;
  for (Draft& draft : drafts) {
    Piece& piece = pieces.emplace_back(std::move(draft.piece));
    if (piece.failure.ok()) {
      auto chunk = encoder_.Encode(draft.runs, layout_, draft.generation, piece.chunk.first_row);
      piece.failure = chunk.status();
      piece.chunk = std::move(chunk).value_or(Chunk{});
      piece.layout = encoded_layout_;
    }
  }
  return pieces;
}

std::vector<Piece> Chunker::TakeCompressed() {
  return compressing_.valid() ? compressing_.get() : std::vector<Piece>();
}

absl::Status Chunker::Send(std::vector<Piece> pieces) {
  for (Piece& piece : pieces) {
    RETURN_IF_ERROR(sent_);
    sent_ = send_(std::move(piece));
  }
  return sent_;
}

}  // namespace coldshard
