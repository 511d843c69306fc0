#include "storage/search/unindex.h"

#include "storage/search/indexes.h"
#include "storage/search/replay.h"

namespace coldshard {
namespace {

// A span is at most a chunk.
constexpr int64_t kSpansAtOnce = 8;

// A contentless table forgets a document only when it is given the same text again.
absl::Status DeleteEntries(Database& db, const SearchIndex& index, const Manifest& copy,
                           const std::vector<DocSpan>& spans) {
  const std::string sql = index.DeleteSql();
  Replay replay(db);
  for (const DocSpan& span : spans) {
    for (int64_t i = 0; i < span.row_count; ++i) {
      const int64_t row = span.first_row + i;
      ASSIGN_OR_RETURN(const ChunkDecoder::Rows* const chunk, replay.ChunkAt(copy, row));
      RETURN_IF_ERROR(
          db.Sql(sql, span.first_doc + i, PickText(RowIn(*chunk, row).content, span.sources))
              .Run());
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> UnindexSome(Database& db, CopyId id) {
  Indexes indexes(db);
  ASSIGN_OR_RETURN(const std::optional<Manifest> copy, Copies(db).Find(id));
  ASSIGN_OR_RETURN(std::vector<SearchIndex> all, indexes.All());
  bool done = true;
  for (SearchIndex& index : all) {
    ASSIGN_OR_RETURN(const std::vector<DocSpan> spans, indexes.SpansOf(index.id, id, kSpansAtOnce));
    if (spans.empty()) {
      continue;
    }
    done &= std::ssize(spans) < kSpansAtOnce;
    const absl::Status deleted = db.Savepoint(
        [&] { return DeleteEntries(db, index, copy.value_or(Manifest{.id = id}), spans); });
    if (!deleted.ok()) {
      if (!IsIndexDamage(deleted) || !db.in_transaction()) {
        return deleted;
      }
      index.has_residue = true;
      RETURN_IF_ERROR(indexes.Update(index));
    }
    for (const DocSpan& span : spans) {
      RETURN_IF_ERROR(indexes.RemoveSpan(index.id, span));
    }
  }
  if (done) {
    RETURN_IF_ERROR(indexes.Forget(id));
  }
  return done;
}

}  // namespace coldshard
