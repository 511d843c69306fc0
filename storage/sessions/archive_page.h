// A page of the rows that a session has only in its copy.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "storage/root/root_connection.h"
#include "storage/sessions/archive_reader.h"
#include "storage/sessions/row_upgrader.h"
#include "storage/sessions/table_page.h"

namespace coldshard {

// For use inside one snapshot of the root, which says which rows those are: from `rows_in_root` on,
// less the void ones. So that the snapshot never waits for a shard, it uses only chunks at hand.
class ArchivePage {
 public:
  // It adds to `chunks` those that it finds in `archive`'s cache.
  ArchivePage(RootConnection& root, const MovedTable& table, const Marker& marker,
              ArchiveReader& archive, std::vector<ArchiveReader::ChunkPtr>& chunks);

  // `likely_start` saves a search if it is the number of the row at `range.from`. If this fails and
  // missing_row() is set, add that row's chunk to `chunks` and try again in a new snapshot.
  absl::StatusOr<PageRows> Read(const PageRange& range, int64_t likely_start);

  std::optional<int64_t> missing_row() const { return missing_row_; }

 private:
  absl::StatusOr<PageRow> RowAt(int64_t row);
  absl::StatusOr<int64_t> FindStart(const PageRange& range, int64_t likely_start);

  RootConnection& root_;
  const MovedTable& table_;
  const Marker& marker_;
  ArchiveReader& archive_;
  std::vector<ArchiveReader::ChunkPtr>& chunks_;
  const std::vector<size_t> primary_key_;
  int64_t first_row_ = 0;
  int64_t end_row_ = 0;
  bool partly_restored_ = false;

  std::optional<bool> same_columns_;
  std::unique_ptr<RowUpgrader> upgrader_;
  std::optional<int64_t> missing_row_;
};

}  // namespace coldshard
