#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/codec/chunk.h"
#include "storage/outcomes.h"
#include "storage/storage_options.h"

namespace coldshard {

// Cuts a session's rows into chunks. For one session after another.
class Chunker {
 public:
  // `layout` must outlive it.
  Chunker(const Layout& layout, const StorageOptions& options);

  // Rows before `wanted.first_row` are dropped. `send` must outlive the session.
  void Start(const Wanted& wanted, const ChunkSink& send);

  // How much the next run may hold. It may pass the bytes with its last row.
  int64_t room_rows() const;
  int64_t room_bytes() const { return options_.chunk_bytes - bytes_; }

  absl::Status Add(RowRun run);

  // Sends what is left; or, if nothing has been sent, a chunk with no rows.
  absl::Status Finish();

 private:
  absl::Status Send();

  const Layout& layout_;
  const std::string encoded_layout_;
  const StorageOptions& options_;
  ChunkEncoder encoder_;

  const ChunkSink* send_ = nullptr;
  Generation generation_{};
  int64_t first_row_ = 0;  // Of the chunk being built.
  int64_t next_row_ = 0;
  int64_t bytes_ = 0;
  bool sent_any_ = false;
  std::vector<RowRun> runs_;
};

}  // namespace coldshard
