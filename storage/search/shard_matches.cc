#include "storage/search/shard_matches.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "storage/search/index_report.h"
#include "storage/search/score.h"
#include "storage/shard/copies.h"

namespace coldshard {
namespace {

class Finder {
 public:
  Finder(Database& db, const ProjectSpec& spec, const SearchIndex& index,
         const MatchRequest& request)
      : db_(db), index_(index), request_(request), best_(request) {
    for (const IndexDefinition::Table& table : index.definition.tables) {
      const TableSpec* today = FindTableSpec(spec, table.name);
      tables_.push_back(absl::AsciiStrToLower(today == nullptr ? table.name : today->name));
    }
  }

  absl::Status Find(int64_t first_doc, ShardMatches& found) && {
    int64_t end_doc = index_.next_doc;
    if (!request_.session.empty()) {
      RETURN_IF_ERROR(db_.Sql(R"(SELECT min(s.first_doc), max(s.first_doc + s.row_count)
                     FROM copies c CROSS JOIN search_spans s INDEXED BY search_spans_by_copy
                     WHERE c.session_key = ? AND s.copy = c.id AND s.index_id = ?)",
                              request_.session, index_.id)
                          .Each([&](const Row& range) {
                            first_doc = std::max(first_doc, range.Int(0));
                            end_doc = range.Int(1);
                          }));
    }
    RETURN_IF_ERROR(DefineScore(db_));
    RETURN_IF_ERROR(
        db_.Sql(fmt::format(
                    "SELECT rowid, coldshard_score({0}) FROM {0}(?) WHERE rowid >= ? AND rowid < ?",
                    index_.table()),
                request_.query, first_doc, end_doc)
            .Each([&](const Row& row) {
              const int64_t score = row.Int(1);
              return best_.MayWant(score) ? Add(row.Int(0), score) : absl::OkStatus();
            }));
    found.more = best_.more();
    found.matches = std::move(best_).Sorted();
    return absl::OkStatus();
  }

 private:
  // Documents come in order, so most are in the span of the one before.
  absl::Status Add(int64_t doc, int64_t score) {
    if (!span_ || doc >= span_->first_doc + span_->row_count) {
      ASSIGN_OR_RETURN(span_, Indexes(db_).SpanHolding(index_.id, doc));
      if (!span_) {
        return absl::OkStatus();
      }
      if (!copy_ || copy_->id != span_->copy) {
        ASSIGN_OR_RETURN(copy_, Copies(db_).Find(span_->copy));
      }
      if (!copy_ || span_->table < 0 || span_->table >= std::ssize(tables_)) {
        return Error(Reason::kDamaged, "it has entries of no known copy or table");
      }
    }
    best_.Add({.place = {score, copy_->key, tables_[span_->table]},
               .generation = copy_->generation,
               .row = span_->first_row + doc - span_->first_doc,
               .superseded = copy_->state == CopyState::kSuperseded});
    return absl::OkStatus();
  }

  Database& db_;
  const SearchIndex& index_;
  const MatchRequest& request_;
  std::vector<std::string> tables_;  // Today's names for the index's.
  BestMatches best_;
  std::optional<DocSpan> span_;
  std::optional<Manifest> copy_;
};

}  // namespace

absl::StatusOr<ShardMatches> FindInShard(ShardIndex& shard, const Binding& binding,
                                         const MatchRequest& request, const IndexMark& since) {
  ShardMatches found;
  RETURN_IF_ERROR(ReadIfClaimed(shard.file(), binding, [&](Database& db) {
    ASSIGN_OR_RETURN(const auto index, Indexes(db).Find(IndexState::kActive));
    if (!index) {
      return absl::OkStatus();
    }
    found.mark = {index->id, index->next_doc};
    found.warning = WhyIncomplete(*index, shard.definition());
    const int64_t first_doc = since.index == index->id ? since.next_doc : 0;
    absl::Status status =
        index->damage.empty() ? absl::OkStatus() : Error(Reason::kDamaged, index->damage);
    if (status.ok() && first_doc < index->next_doc) {
      status = Finder(db, shard.spec(), *index, request).Find(first_doc, found);
    }
    return IsIndexDamage(status)
               ? Error(Reason::kDamaged, "its search index cannot answer: " + MessageOf(status),
                       "run `coldshard rebuild-index`")
               : status;
  }));
  return found;
}

}  // namespace coldshard
