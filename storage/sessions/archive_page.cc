#include "storage/sessions/archive_page.h"

#include <algorithm>

#include "storage/sessions/root_page.h"

namespace coldshard {

ArchivePage::ArchivePage(RootConnection& root, const MovedTable& table, const Marker& marker,
                         ArchiveReader& archive, std::vector<ArchiveReader::ChunkPtr>& chunks)
    : root_(root),
      table_(table),
      marker_(marker),
      archive_(archive),
      chunks_(chunks),
      primary_key_(PositionsOf(*table.info, PrimaryKeyOf(*table.info))) {
  const auto [first, end] = marker.RowsOf(table.info->name);
  first_row_ = std::clamp(marker.first_row_to_read(), first, end);
  end_row_ = end;
  partly_restored_ = first_row_ > first && marker.last_rowid != 0;
}

absl::StatusOr<PageRow> ArchivePage::RowAt(int64_t row) {
  const auto at_hand = std::find_if(chunks_.rbegin(), chunks_.rend(),
                                    [&](const auto& each) { return each->Holds(row); });
  const ArchiveReader::ChunkPtr chunk =
      at_hand == chunks_.rend() ? archive_.Cached(marker_, row) : *at_hand;
  if (chunk == nullptr) {
    missing_row_ = row;
    return absl::UnavailableError("a chunk is not at hand");
  }
  if (at_hand == chunks_.rend()) {
    chunks_.push_back(chunk);
  }
  auto run = chunk->runs.begin();
  auto in_run = static_cast<size_t>(row - chunk->first_row);
  for (; in_run >= run->size(); ++run) {
    in_run -= run->size();
  }
  const TableLayout& sealed = (*chunk->layout)[run->table()];
  if (!same_columns_) {
    same_columns_ = sealed.columns == root_.schema().layout[table_.position].columns;
    if (!*same_columns_) {
      ASSIGN_OR_RETURN(upgrader_, RowUpgrader::Make(sealed, table_));
    }
  }
  PageRow found{.in_copy = row};
  ASSIGN_OR_RETURN(found.content, *same_columns_ ? std::string(run->content(in_run))
                                                 : upgrader_->Upgrade(run->content(in_run)));
  if (table_.info->without_rowid) {
    found.key = Tuple(Pick(DecodeTuple(found.content), primary_key_));
    return found;
  }
  ByteReader side(run->side(in_run));
  const int64_t rowid = sealed.has_rowid() ? ReadValue(side).integer : row;
  // Once a restore has had to give a row a new rowid, those still to come will follow it.
  found.key = {Value::Integer(
      partly_restored_ ? std::max(rowid, marker_.last_rowid + 1 + row - first_row_) : rowid)};
  return found;
}

absl::StatusOr<int64_t> ArchivePage::FindStart(const PageRange& range, int64_t likely_start) {
  if (range.from.empty()) {
    return range.backwards ? end_row_ - 1 : first_row_;
  }
  int64_t low = first_row_;
  int64_t high = end_row_;
  for (int64_t row = likely_start; low < high; row = low + (high - low) / 2) {
    if (row < low || row >= high) {
      continue;
    }
    ASSIGN_OR_RETURN(const PageRow probe, RowAt(row));
    ASSIGN_OR_RETURN(const int64_t order,
                     CompareRowKeys(root_.db(), table_, probe.key, range.from));
    if (order == 0) {
      return row;
    }
    if (order < 0) {
      low = row + 1;
    } else {
      high = row;
    }
  }
  return range.backwards ? low - 1 : low;
}

absl::StatusOr<PageRows> ArchivePage::Read(const PageRange& range, int64_t likely_start) {
  constexpr int64_t kVoidWindow = 4096;
  PageRows page(range);
  int64_t window = -1;
  std::vector<bool> voids;
  ASSIGN_OR_RETURN(int64_t row, FindStart(range, likely_start));
  for (; row >= first_row_ && row < end_row_ && !page.full(); row += range.backwards ? -1 : 1) {
    if (window != row / kVoidWindow) {
      window = row / kVoidWindow;
      ASSIGN_OR_RETURN(
          voids, root_.markers().Voids(marker_.generation, window * kVoidWindow, kVoidWindow));
    }
    if (!voids[row % kVoidWindow]) {
      ASSIGN_OR_RETURN(PageRow found, RowAt(row));
      page.Add(std::move(found));
    }
  }
  return page;
}

}  // namespace coldshard
