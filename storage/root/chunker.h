#pragma once

#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "storage/codec/chunk.h"
#include "storage/storage_options.h"
#include "storage/store.h"

namespace coldshard {

// Cuts sessions' rows into chunks, one session after another. It compresses a chunk's worth on
// another thread while the caller reads the next, so pieces reach `send` late, but in order and on
// the caller's thread. Once `send` has failed, so does every call.
class Chunker {
 public:
  // `layout` must outlive it.
  Chunker(const Layout& layout, const StorageOptions& options, PieceSink send);
  Chunker(const Chunker&) = delete;
  Chunker& operator=(const Chunker&) = delete;
  ~Chunker();

  // `position` is that of `wanted` in its request. Rows before `wanted.first_row` are dropped.
  void Start(size_t position, const Wanted& wanted);

  // How much the next run may hold. It may pass the bytes with its last row.
  int64_t room_rows() const;
  int64_t room_bytes() const { return options_.chunk_bytes - bytes_; }

  absl::Status Add(RowRun run);

  // Ends the session with what is left; or, if it has had no chunk, with one of no rows.
  absl::Status Finish();
  // Ends the session with this piece instead.
  absl::Status Fail(Piece failure);

  // Sends all that is still on its way.
  absl::Status Flush();

 private:
  struct Draft {
    Piece piece;
    Generation generation{};
    std::vector<RowRun> runs;
  };

  absl::Status Cut();
  std::vector<Piece> Compress(std::vector<Draft> drafts);
  absl::Status Send(std::vector<Piece> pieces);
  std::vector<Piece> TakeCompressed();

  const Layout& layout_;
  const std::string encoded_layout_;
  const StorageOptions& options_;
  const PieceSink send_;
  absl::Status sent_;

  // The chunk being built.
  size_t position_ = 0;
  Generation generation_{};
  int64_t first_row_ = 0;
  int64_t next_row_ = 0;
  int64_t bytes_ = 0;
  bool cut_any_ = false;
  std::vector<RowRun> runs_;

  // Cut, and waiting to add up to a chunk's worth.
  std::vector<Draft> drafts_;
  int64_t draft_rows_ = 0;
  int64_t draft_bytes_ = 0;

  ChunkEncoder encoder_;  // Another thread's while `compressing_` is valid.
  std::future<std::vector<Piece>> compressing_;
};

}  // namespace coldshard
