// Reading a copy back from a shard's file, a few chunks to a snapshot.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "storage/codec/chunk.h"
#include "storage/shard/copies.h"
#include "storage/shard/shard_file.h"

namespace coldshard {

// Visits, in the order given, each chunk that holds a row in [first_row, end_row). DAMAGED if one
// is missing. It does not check their contents.
absl::Status ForEachChunk(ShardFile& file, const Manifest& copy, int64_t first_row, int64_t end_row,
                          bool backwards, absl::FunctionRef<absl::Status(Chunk&)> visit);

// Decodes every chunk and hashes the rows, which it also shows to `on_rows`.
absl::StatusOr<CopyStats> HashCopy(
    ShardFile& file, const Manifest& copy, ChunkDecoder& decoder, const Progress& progress,
    absl::FunctionRef<void(const RowRun&)> on_rows = [](const RowRun&) {});

}  // namespace coldshard
