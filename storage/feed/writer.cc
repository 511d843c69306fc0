#include "storage/feed/writer.h"

#include <utility>

#include "absl/time/clock.h"
#include "storage/feed/state.h"

namespace coldshard {

absl::Status FeedWriter::With(RootConnection& root,
                              absl::FunctionRef<absl::Status(FeedWriter& feed)> body) {
  if (root.schema().feed == nullptr) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const FeedState state, ReconcileFeed(root));
  ASSIGN_OR_RETURN(std::vector<int64_t> kind_ids, ReadKindIds(root));
  FeedWriter feed(root, state.head, std::move(kind_ids));
  RETURN_IF_ERROR(body(feed));
  return feed.head_ == state.head ? absl::OkStatus()
                                  : AdvanceHead(root.db(), state.head, feed.head_);
}

FeedWriter::FeedWriter(RootConnection& root, int64_t head, std::vector<int64_t> kind_ids)
    : root_(root),
      head_(head),
      kind_ids_(std::move(kind_ids)),
      now_ms_(absl::ToUnixMillis(absl::Now())) {}

int64_t FeedWriter::Allocate(int64_t count) { return std::exchange(head_, head_ + count) + 1; }

absl::StatusOr<std::optional<Value>> FeedWriter::FindRow(const FeedKind& kind,
                                                         std::string_view key) {
  const auto columns = static_cast<int>(kind.key.size());
  std::optional<Value> rowid;
  RETURN_IF_ERROR(db().Sql(kind.select_key, Spread(key)).While([&](const Row& row) {
    // To a consumer, 'a' and 'A' are two keys under any collation.
    found_key_.clear();
    row.Encode(0, columns, found_key_);
    if (found_key_ == key) {
      rowid = row[columns];
    }
    return !rowid;
  }));
  return rowid;
}

absl::Status FeedWriter::Put(const FeedKind& kind, std::string_view key,
                             const std::optional<Value>& rowid, int64_t through) {
  ASSIGN_OR_RETURN(
      const int64_t changed,
      db().Sql(R"(INSERT INTO coldshard_feed_keys VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT(kind, key)
                  DO UPDATE SET revision = ?1, row_id = ?4, deleted_at_ms = ?5
                  WHERE revision <= ?6 OR deleted_at_ms NOTNULL)",
               head_ + 1, id(kind), Value::Blob(key), rowid,
               rowid ? Value{} : Value::Integer(now_ms_), through)
          .Changes());
  head_ += changed;
  return absl::OkStatus();
}

absl::StatusOr<bool> FeedWriter::IsLive(const FeedKind& kind, std::string_view key) {
  ASSIGN_OR_RETURN(const std::optional<Value> rowid, FindRow(kind, key));
  return rowid.has_value();
}

absl::Status FeedWriter::Touch(const FeedKind& kind, std::string_view key) {
  ASSIGN_OR_RETURN(const std::optional<Value> rowid, FindRow(kind, key));
  return Put(kind, key, rowid);
}

absl::StatusOr<bool> FeedWriter::TouchIfGone(const FeedKind& kind, std::string_view key) {
  ASSIGN_OR_RETURN(const bool live, IsLive(kind, key));
  RETURN_IF_ERROR(live ? absl::OkStatus() : Put(kind, key, std::nullopt));
  return !live;
}

absl::Status FeedWriter::Stamp(const FeedKind& kind, std::string_view key, const Value& rowid,
                               int64_t through) {
  return Put(kind, key, rowid, through);
}

absl::StatusOr<int64_t> FeedWriter::Release(const FeedKind& kind, std::string_view key) {
  ASSIGN_OR_RETURN(const int64_t revision, FindRevision(db(), id(kind), key));
  RETURN_IF_ERROR(db().Sql("DELETE FROM coldshard_feed_keys WHERE revision = ?", revision).Run());
  return revision;
}

absl::Status FeedWriter::Readmit(const FeedKind& kind, std::string_view key,
                                 const Value& likely_rowid, int64_t revision) {
  ASSIGN_OR_RETURN(const int64_t inserted,
                   db().Sql("INSERT OR IGNORE INTO coldshard_feed_keys VALUES (?, ?, ?, ?, NULL)",
                            revision, id(kind), Value::Blob(key), likely_rowid)
                       .Changes());
  return inserted == 0 ? Touch(kind, key) : absl::OkStatus();
}

absl::Status FeedWriter::AddEvent(MigrationId migration, std::string_view name,
                                  const SessionKey& session) {
  ASSIGN_OR_RETURN(const int64_t inserted,
                   db().Sql("INSERT OR IGNORE INTO coldshard_feed_events VALUES (?, ?, ?, ?, ?)",
                            head_ + 1, migration, name, session, now_ms_)
                       .Changes());
  head_ += inserted;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> FindRevision(Database& db, int64_t kind_id, std::string_view key) {
  return db
      .Sql(R"(SELECT revision FROM coldshard_feed_keys
              WHERE kind = ? AND key = ? AND deleted_at_ms ISNULL)",
           kind_id, Value::Blob(key))
      .Int();
}

}  // namespace coldshard
