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
    Shortlist shortlist(best_, [this](int64_t doc, int64_t score) { return Add(doc, score); });
    RETURN_IF_ERROR(
        db_.Sql(fmt::format(
                    "SELECT rowid, coldshard_score({0}) FROM {0}(?) WHERE rowid >= ? AND rowid < ?",
                    index_.table()),
                request_.query, first_doc, end_doc)
            .Each([&](const Row& row) { return shortlist.Offer(row.Int(0), row.Int(1)); }));
    RETURN_IF_ERROR(shortlist.Flush());
    found.more = best_.more();
    found.matches = std::move(best_).Sorted();
    return absl::OkStatus();
  }

 private:
  // The documents [first_doc, end_doc), and what a match of the first would be but for its score.
  struct Span {
    int64_t first_doc = 0;
    int64_t end_doc = 0;
    Match first;
  };

  // Documents that tie come in order, so many are in the span of the one before.
  absl::Status Add(int64_t doc, int64_t score) {
    const auto in_span = [&] { return doc >= span_.first_doc && doc < span_.end_doc; };
    RETURN_IF_ERROR(in_span() ? absl::OkStatus() : FindSpan(doc));
    if (in_span()) {  // Otherwise its copy has been removed.
      Match match = span_.first;
      match.place.score = score;
      match.row += doc - span_.first_doc;
      best_.Add(std::move(match));
    }
    return absl::OkStatus();
  }

  absl::Status FindSpan(int64_t doc) {
    return db_
        .Sql(R"(SELECT s.first_doc, s.row_count, s.table_number, s.first_row,
                  c.session_key, c.generation, c.state
                FROM search_spans s LEFT JOIN copies c ON c.id = s.copy
                WHERE s.index_id = ? AND s.first_doc <= ? ORDER BY s.first_doc DESC LIMIT 1)",
             index_.id, doc)
        .Each([&](const Row& row) {
          const int64_t table = row.Int(2);
          if (row[4].is_null() || table < 0 || table >= std::ssize(tables_)) {
            return Error(Reason::kDamaged, "it has entries of no known copy or table");
          }
          span_ = {row.Int(0),
                   row.Int(0) + row.Int(1),
                   {.place = {0, SessionKey(row.String(4)), tables_[table]},
                    .generation = row.As<Generation>(5),
                    .row = row.Int(3),
                    .superseded = row.As<CopyState>(6) == CopyState::kSuperseded}};
          return absl::OkStatus();
        });
  }

  Database& db_;
  const SearchIndex& index_;
  const MatchRequest& request_;
  std::vector<std::string> tables_;  // Today's names for the index's.
  BestMatches best_;
  Span span_;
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
