#include "storage/feed/compaction.h"

#include <fmt/core.h>

#include "absl/time/clock.h"
#include "storage/feed/state.h"
#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// One transaction's work. Each part leaves some of `room_` only if it has finished.
class Compactor {
 public:
  Compactor(FeedWriter& feed, int64_t room) : feed_(feed), db_(feed.db()), room_(room) {}

  // Returns whether nothing is left.
  absl::StatusOr<bool> Run() {
    RETURN_IF_ERROR(CompactLog());
    RETURN_IF_ERROR(ForgetEarlierEpochs());
    for (const FeedKind& kind : feed_.plan().kinds) {
      RETURN_IF_ERROR(VerifyKeys(kind));
      RETURN_IF_ERROR(StampRows(kind));
    }
    // Last, so that a copy that is stamped comes after the tombstones of a cascade that it
    // outlived.
    RETURN_IF_ERROR(ReviewCopies());
    RETURN_IF_ERROR(ReviewEveryCopy());
    return room_ > 0;
  }

  absl::Status CompactLog() {
    int64_t last = 0;
    std::string key;
    RETURN_IF_ERROR(db_.Sql(fmt::format(R"(SELECT rowid, kind, if_gone, {} FROM coldshard_feed_log
                                           ORDER BY rowid LIMIT ?)",
                                        KeyNames(feed_.plan().widest_key())),
                            room_)
                        .Each([&](const Row& row) {
                          last = row.Int(0);
                          --room_;
                          const FeedKind* kind = feed_.plan().Find(row[1].bytes);
                          if (kind == nullptr) {
                            return absl::OkStatus();
                          }
                          key.clear();
                          row.Encode(3, static_cast<int>(kind->key.size()), key);
                          return row.Int(2) == 0 ? feed_.Touch(*kind, key) : Suspect(*kind, key);
                        }));
    RETURN_IF_ERROR(lost_an_anchor_ ? feed_.copies().DoubtAll(Doubt::kDeletion) : absl::OkStatus());
    return db_.Sql("DELETE FROM coldshard_feed_log WHERE rowid <= ?", last).Run();
  }

 private:
  absl::Status Suspect(const FeedKind& kind, const std::string& key) {
    ASSIGN_OR_RETURN(const bool gone, feed_.TouchIfGone(kind, key));
    // An anchor that goes this way tells its session's marker nothing.
    lost_an_anchor_ |= gone && kind.table->spec == nullptr;
    return absl::OkStatus();
  }

  absl::Status ForgetEarlierEpochs() {
    for (const std::string_view table : {"coldshard_feed_keys", "coldshard_feed_events"}) {
      ASSIGN_OR_RETURN(const int64_t deleted,
                       db_.Sql(fmt::format(R"(DELETE FROM {0} WHERE revision IN (
                                 SELECT revision FROM {0}
                                 WHERE revision <= (SELECT floor FROM coldshard_feed) LIMIT ?))",
                                           table),
                               room_)
                           .Changes());
      room_ -= deleted;
    }
    return absl::OkStatus();
  }

  // Where the scan that `column` tracks has got to. Nothing if none is due, or there is no room.
  absl::StatusOr<std::optional<std::string>> ScanPosition(const FeedKind& kind,
                                                          std::string_view column) {
    return db_
        .Sql(fmt::format("SELECT {0} FROM coldshard_feed_kinds WHERE id = ? AND {0} NOTNULL AND ?",
                         column),
             feed_.id(kind), room_ > 0)
        .First(FirstString);
  }

  absl::Status SaveScanPosition(const FeedKind& kind, std::string_view column,
                                std::string_view last) {
    return db_
        .Sql(fmt::format("UPDATE coldshard_feed_kinds SET {} = ? WHERE id = ?", column),
             room_ > 0 ? Value{} : Value::Blob(last), feed_.id(kind))
        .Run();
  }

  // Finds the rows that went while a trigger was missing.
  absl::Status VerifyKeys(const FeedKind& kind) {
    ASSIGN_OR_RETURN(const std::optional<std::string> after, ScanPosition(kind, "verify_after"));
    if (!after) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::vector<std::string> keys,
                     db_.Sql(R"(SELECT key FROM coldshard_feed_keys
                                WHERE kind = ? AND key > ? AND deleted_at_ms ISNULL
                                ORDER BY key LIMIT ?)",
                             feed_.id(kind), Value::Blob(*after), room_)
                         .All(FirstString));
    for (const std::string& key : keys) {
      RETURN_IF_ERROR(feed_.TouchIfGone(kind, key).status());
    }
    room_ -= std::ssize(keys);
    return SaveScanPosition(kind, "verify_after", keys.empty() ? "" : keys.back());
  }

  static std::string SelectRowsToStamp(const FeedKind& kind, bool resuming) {
    const std::vector<IndexColumn>& order = kind.table->row_key;
    const std::string row_key = ColumnList("t", order);
    const auto collated = [&](const std::string& term, size_t i) {
      return fmt::format("{} COLLATE {}", term, Quote(order[i].collation));
    };
    const std::string resume = JoinIndexed(
        order.size(), ", ", [&](size_t i) { return collated(Parameters(i + 2, 1), i); });
    return fmt::format("SELECT {}, {}, {} FROM {} t WHERE {} ORDER BY {} LIMIT ?1", kind.RowidSql(),
                       ColumnList("t", kind.key), row_key, InMain(kind.name()),
                       resuming ? fmt::format("({}) > ({})", row_key, resume) : "1",
                       JoinIndexed(order.size(), ", ", [&](size_t i) {
                         return collated(Qualified("t", order[i].name), i);
                       }));
  }

  absl::Status StampRows(const FeedKind& kind) {
    ASSIGN_OR_RETURN(const std::optional<std::string> after, ScanPosition(kind, "stamp_after"));
    if (!after) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(
        const int64_t through,
        db_.Sql("SELECT stamp_through FROM coldshard_feed_kinds WHERE id = ?", feed_.id(kind))
            .Int());
    const auto key_columns = static_cast<int>(kind.key.size());
    std::string last;
    RETURN_IF_ERROR(db_.Sql(SelectRowsToStamp(kind, !after->empty()), room_, Spread(*after))
                        .Each([&](const Row& row) {
                          if (--room_ == 0) {
                            row.Encode(1 + key_columns, row.size() - 1 - key_columns, last);
                          }
                          return feed_.Stamp(kind, row.Columns(1, key_columns).bytes(), row[0],
                                             through);
                        }));
    return SaveScanPosition(kind, "stamp_after", last);
  }

  absl::Status ReviewCopies() {
    ASSIGN_OR_RETURN(const std::vector<FeedCopy> copies,
                     feed_.copies().List(FeedCopyState::kInDoubt, room_));
    room_ -= std::ssize(copies);
    for (const FeedCopy& copy : copies) {
      RETURN_IF_ERROR(Review(copy));
    }
    return absl::OkStatus();
  }

  // After FeedCopies::DoubtAll.
  absl::Status ReviewEveryCopy() {
    ASSIGN_OR_RETURN(const std::vector<Generation> next, feed_.copies().TakeNextToReview(room_));
    room_ -= std::ssize(next);
    for (const Generation generation : next) {
      ASSIGN_OR_RETURN(const std::optional<FeedCopy> copy, feed_.copies().Find(generation));
      if (copy && copy->state == FeedCopyState::kInDoubt) {
        RETURN_IF_ERROR(Review(*copy));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Review(FeedCopy copy) {
    Markers& markers = feed_.root().markers();
    ASSIGN_OR_RETURN(const std::optional<Marker> marker, markers.Find(copy.generation));
    if (!marker) {
      return feed_.copies().Remove(copy.generation);
    }
    ASSIGN_OR_RETURN(const bool deleted, markers.IsDeleted(*marker));
    if (deleted) {
      copy.hidden = true;
      copy.state =
          copy.buried_rows < marker->rows ? FeedCopyState::kDeleted : FeedCopyState::kSettled;
    } else if (copy.hidden || copy.stale) {
      copy = {.generation = copy.generation, .base = feed_.Allocate(marker->rows)};
      Spans spans;
      spans.Add(0, copy.base, marker->rows);
      RETURN_IF_ERROR(feed_.copies().SetSpans(copy.generation, spans));
    } else {
      copy.state = FeedCopyState::kSettled;
    }
    return feed_.copies().Save(copy);
  }

  FeedWriter& feed_;
  Database& db_;
  int64_t room_;
  bool lost_an_anchor_ = false;
};

}  // namespace

absl::StatusOr<bool> NeedsCompaction(RootConnection& root) {
  ASSIGN_OR_RETURN(const std::optional<FeedState> state, ReadFeedState(root));
  if (!IsCurrent(state, root)) {
    return true;
  }
  return root.db()
      .Sql(R"(SELECT 1 FROM coldshard_feed_log UNION ALL
              SELECT 1 FROM coldshard_feed_kinds WHERE stamp_after NOTNULL OR verify_after NOTNULL
              UNION ALL SELECT 1 FROM coldshard_feed_copies WHERE state > 0 AND state = ?
                AND round = (SELECT round FROM coldshard_feed)
              UNION ALL SELECT 1 FROM coldshard_feed WHERE review_after NOTNULL
                OR (SELECT min(revision) FROM coldshard_feed_keys) <= floor
                OR (SELECT min(revision) FROM coldshard_feed_events) <= floor)",
           FeedCopyState::kInDoubt)
      .Exists();
}

absl::Status CompactFeed(RootFile& file, const Binding& binding, const Progress& progress,
                         absl::Time deadline) {
  if (!file.spec().feed.enabled) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const bool needed, file.Get(binding, NeedsCompaction));
  bool first = true;
  for (bool done = !needed; !done && absl::Now() < deadline; first = false) {
    const int64_t room = file.BatchWeight();
    // The first weighs nothing for the pacer, because most often it is nearly empty.
    RETURN_IF_ERROR(file.WriteBatch(binding, first ? 0 : room, [&](RootConnection& root) {
      return FeedWriter::With(root, [&](FeedWriter& feed) {
        ASSIGN_OR_RETURN(done, Compactor(feed, room).Run());
        return absl::OkStatus();
      });
    }));
    RETURN_IF_ERROR(progress(0, 0));
  }
  return absl::OkStatus();
}

absl::Status DrainLog(FeedWriter& feed) { return Compactor(feed, INT64_MAX).CompactLog(); }

}  // namespace coldshard
