#include "storage/feed/local_feed.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/time/clock.h"
#include "storage/feed/burial.h"
#include "storage/feed/compaction.h"
#include "storage/feed/cursor.h"
#include "storage/feed/state.h"

namespace coldshard {
namespace {

constexpr absl::Duration kCatchUpTime = absl::Seconds(1);
constexpr absl::Duration kTendTime = absl::Seconds(20);

// What only a consumer that is behind has a use for.
struct Prunable {
  std::string_view table;
  std::string_view time_column;  // NULL in the table's other rows.
};

constexpr std::array kPrunable{Prunable{"coldshard_feed_keys", "deleted_at_ms"},
                               Prunable{"coldshard_feed_events", "at_ms"}};

// The revision of the last among the oldest `limit` that may go, or 0.
absl::StatusOr<int64_t> FindPrunable(Database& db, const Prunable& what, int64_t consumed,
                                     int64_t expired_at_ms, int64_t limit) {
  int64_t last = 0;
  RETURN_IF_ERROR(
      db.Sql(
            fmt::format("SELECT revision, {1} FROM {0} WHERE {1} NOTNULL ORDER BY revision LIMIT ?",
                        what.table, what.time_column),
            limit)
          .While([&](const Row& row) {
            const bool may_go = row.Int(0) <= consumed || row.Int(1) <= expired_at_ms;
            last = may_go ? row.Int(0) : last;
            return may_go;
          }));
  return last;
}

absl::Status Prune(Database& db, const Prunable& what, int64_t through) {
  RETURN_IF_ERROR(db.Sql(fmt::format("DELETE FROM {} WHERE {} NOTNULL AND revision <= ?",
                                     what.table, what.time_column),
                         through)
                      .Run());
  RETURN_IF_ERROR(db.Sql("UPDATE coldshard_feed SET pruned = max(pruned, ?)", through).Run());
  return db
      .Sql(R"(DELETE FROM coldshard_feed_runs WHERE first_revision < (
                SELECT max(first_revision) FROM coldshard_feed_runs WHERE first_revision <= ?))",
           through)
      .Run();
}

absl::Status CheckToken(Database& db, const FeedState& state, const std::string& token) {
  ASSIGN_OR_RETURN(const FeedCursor cursor, DecodeCursor(token));
  return CheckCursor(db, state, cursor);
}

// How far the slowest of the cursors that can still be read from has got. 0 if there is none.
absl::StatusOr<int64_t> FindSlowest(Database& db, const FeedState& state,
                                    const std::vector<std::string>& tokens) {
  std::optional<int64_t> slowest;
  for (const std::string& token : tokens) {
    ASSIGN_OR_RETURN(const FeedCursor cursor, DecodeCursor(token));
    if (const absl::Status status = CheckCursor(db, state, cursor);
        !Is(status, Reason::kResyncRequired)) {
      RETURN_IF_ERROR(status);
      slowest = std::min(slowest.value_or(INT64_MAX), cursor.done_through());
    }
  }
  return slowest.value_or(0);
}

}  // namespace

absl::Status LocalFeed::CatchUp(const Binding& binding, absl::Time deadline) {
  if (!file_.spec().feed.enabled || binding.store_id.empty()) {
    return Error(Reason::kBadConfig, "the root's node does not have this project's feed on",
                 "give every node the same config");
  }
  const Progress unwatched = [](int64_t, int64_t) { return absl::OkStatus(); };
  RETURN_IF_ERROR(CompactFeed(file_, binding, unwatched, deadline));
  return BuryDeleted(file_, archive_, binding, unwatched, deadline);
}

absl::StatusOr<FeedPage> LocalFeed::Read(const Binding& binding, const FeedRequest& request) {
  constexpr int kTries = 4;
  for (int tries = 0; tries < kTries; ++tries) {
    RETURN_IF_ERROR(CatchUp(binding, absl::Now() + kCatchUpTime));
    ASSIGN_OR_RETURN(std::optional<FeedPage> page,
                     ReadFeedPage(file_, archived_, binding, request));
    if (page) {
      return *std::move(page);
    }
  }
  return Error(Reason::kBusy, "the feed cannot keep up with schema changes or erasures",
               "try again once they have ended");
}

absl::StatusOr<FeedInfo> LocalFeed::Inspect(const Binding& binding,
                                            const std::vector<std::string>& cursors) {
  FeedInfo info;
  RETURN_IF_ERROR(file_.Read(binding, [&](RootConnection& root) {
    ASSIGN_OR_RETURN(const std::optional<FeedState> state, ReadFeedState(root));
    for (const std::string& token : cursors) {
      info.cursors.push_back(CheckToken(root.db(), state.value_or(FeedState{}), token));
    }
    if (state) {
      info.epoch = state->epoch;
      info.head = state->head;
      ASSIGN_OR_RETURN(info.logged_writes,
                       root.db()
                           .Sql(R"(SELECT (SELECT max(rowid) FROM coldshard_feed_log) + 1
                                        - (SELECT min(rowid) FROM coldshard_feed_log))")
                           .Int());
    }
    return absl::OkStatus();
  }));
  return info;
}

absl::Status LocalFeed::Tend(const Binding& binding, const std::vector<std::string>& cursors) {
  const absl::Time deadline = absl::Now() + kTendTime;
  RETURN_IF_ERROR(CatchUp(binding, deadline));
  const int64_t expired_at_ms = absl::ToUnixMillis(absl::Now() - file_.spec().feed.retention);
  for (const Prunable& what : kPrunable) {
    const auto find = [&](RootConnection& root) -> absl::StatusOr<int64_t> {
      ASSIGN_OR_RETURN(const std::optional<FeedState> state, ReadFeedState(root));
      if (!state) {
        return 0;
      }
      ASSIGN_OR_RETURN(const int64_t consumed, FindSlowest(root.db(), *state, cursors));
      return FindPrunable(root.db(), what, consumed, expired_at_ms, file_.BatchWeight());
    };
    while (absl::Now() < deadline) {
      // Looks first, so that an idle feed never takes the write lock.
      ASSIGN_OR_RETURN(const int64_t due, file_.Get(binding, find));
      if (due == 0) {
        break;
      }
      RETURN_IF_ERROR(file_.WriteBatch(binding, 0, [&](RootConnection& root) {
        ASSIGN_OR_RETURN(const int64_t through, find(root));
        return Prune(root.db(), what, through);
      }));
    }
  }
  return absl::OkStatus();
}

absl::Status LocalFeed::AnnounceRehomes(const Binding& binding, const std::vector<Move>& moves) {
  return file_.Write(binding, Durability::kPowerLoss, [&](RootConnection& root) {
    return FeedWriter::With(root, [&](FeedWriter& feed) {
      for (const Move& move : moves) {
        RETURN_IF_ERROR(feed.AddEvent(move.lease.migration, "rehome", move.key));
      }
      return absl::OkStatus();
    });
  });
}

}  // namespace coldshard
