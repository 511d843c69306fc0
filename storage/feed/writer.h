// Gives out revisions. `coldshard_feed_keys` has the latest of each row in the root, and of each
// row that has been deleted; a row's values are never stored, but read when a consumer asks.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "storage/feed/copies.h"
#include "storage/feed/plan.h"
#include "storage/root/root_connection.h"

namespace coldshard {

// For use inside one write transaction on the mover. Keys are encoded tuples.
class FeedWriter {
 public:
  // Does nothing if the feed is off.
  static absl::Status With(RootConnection& root,
                           absl::FunctionRef<absl::Status(FeedWriter& feed)> body);

  RootConnection& root() const { return root_; }
  Database& db() const { return root_.db(); }
  const FeedPlan& plan() const { return *root_.schema().feed; }
  FeedCopies copies() const { return FeedCopies(db()); }
  int64_t id(const FeedKind& kind) const { return kind_ids_[kind.position]; }

  // Returns the first of `count` new revisions.
  int64_t Allocate(int64_t count);

  absl::StatusOr<bool> IsLive(const FeedKind& kind, std::string_view key);

  // A new revision for `key`: an upsert if its row is in the root, and otherwise a tombstone.
  absl::Status Touch(const FeedKind& kind, std::string_view key);

  // A tombstone, if its row is not in the root. Returns whether it made one.
  absl::StatusOr<bool> TouchIfGone(const FeedKind& kind, std::string_view key);

  // Touch, for a row known to be there, unless it has a revision above `through` already.
  absl::Status Stamp(const FeedKind& kind, std::string_view key, const Value& rowid,
                     int64_t through);

  // Forgets a row that has left for the archive. Returns the revision that it had, or 0.
  absl::StatusOr<int64_t> Release(const FeedKind& kind, std::string_view key);

  // Takes back a restored row with its revision, or a new one if the key has been used since.
  absl::Status Readmit(const FeedKind& kind, std::string_view key, const Value& likely_rowid,
                       int64_t revision);

  // At most one for each migration, so repeating it is harmless.
  absl::Status AddEvent(MigrationId migration, std::string_view name, const SessionKey& session);

 private:
  FeedWriter(RootConnection& root, int64_t head, std::vector<int64_t> kind_ids);

  // The row's rowid, which is NULL in a table that has none. Nothing if there is no such row.
  absl::StatusOr<std::optional<Value>> FindRow(const FeedKind& kind, std::string_view key);
  absl::Status Put(const FeedKind& kind, std::string_view key, const std::optional<Value>& rowid,
                   int64_t through = INT64_MAX);

  RootConnection& root_;
  int64_t head_;
  const std::vector<int64_t> kind_ids_;
  const int64_t now_ms_;
  std::string found_key_;
};

// The revision of the row in the root that has `key`, or 0.
absl::StatusOr<int64_t> FindRevision(Database& db, int64_t kind_id, std::string_view key);

}  // namespace coldshard
