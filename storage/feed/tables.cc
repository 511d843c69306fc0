#include "storage/feed/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "storage/feed/capture.h"

namespace coldshard {
namespace {

struct FeedTable {
  std::string_view name;
  std::string_view definition;  // And its indexes.
};

constexpr auto kFeedTables = std::to_array<FeedTable>({
    {"coldshard_feed", R"((epoch TEXT NOT NULL, head INTEGER NOT NULL, pruned INTEGER NOT NULL,
        schema_version INTEGER NOT NULL))"},
    {"coldshard_feed_runs", "(first_revision INTEGER PRIMARY KEY, id TEXT NOT NULL)"},
    {"coldshard_feed_kinds", R"((id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE,
        key BLOB NOT NULL, sql TEXT NOT NULL, columns BLOB NOT NULL,
        stamp_after BLOB, stamp_through INTEGER, verify_after BLOB))"},
    // It gains a column for each of the widest key's.
    {"coldshard_feed_log", "(kind, if_gone)"},
    {"coldshard_feed_keys", R"((revision INTEGER PRIMARY KEY, kind INTEGER NOT NULL,
        key BLOB NOT NULL, row_id INTEGER, deleted_at_ms INTEGER, UNIQUE (kind, key));
      CREATE INDEX coldshard_feed_tombstones ON coldshard_feed_keys(revision, deleted_at_ms)
        WHERE deleted_at_ms NOTNULL)"},
    {"coldshard_feed_events", R"((revision INTEGER PRIMARY KEY, migration INTEGER NOT NULL UNIQUE,
        name TEXT NOT NULL, session_key BLOB NOT NULL, at_ms INTEGER NOT NULL))"},
    {"coldshard_feed_copies", R"((generation INTEGER PRIMARY KEY, state INTEGER NOT NULL,
        stale INTEGER NOT NULL, base INTEGER, hidden INTEGER, buried_rows INTEGER);
      CREATE INDEX coldshard_feed_unsettled ON coldshard_feed_copies(state) WHERE state > 0)"},
    {"coldshard_feed_spans", R"((bucket INTEGER, generation INTEGER, first_row INTEGER,
        end_row INTEGER NOT NULL, last_revision INTEGER NOT NULL,
        PRIMARY KEY (bucket, generation, first_row)) WITHOUT ROWID;
      CREATE INDEX coldshard_feed_spans_by_generation ON coldshard_feed_spans(generation))"},
});

// Added in place, so that a feed from before these keeps its epoch, and its consumers their places.
constexpr const char* kAddRounds = R"(
ALTER TABLE coldshard_feed ADD floor INTEGER NOT NULL DEFAULT 0;
ALTER TABLE coldshard_feed ADD round INTEGER NOT NULL DEFAULT 0;
ALTER TABLE coldshard_feed ADD stale_round INTEGER NOT NULL DEFAULT 0;
ALTER TABLE coldshard_feed ADD first_round INTEGER NOT NULL DEFAULT 0;
ALTER TABLE coldshard_feed ADD review_after INTEGER;
ALTER TABLE coldshard_feed_copies ADD round INTEGER NOT NULL DEFAULT 0)";

bool HasRounds(const RootSchema& schema) {
  return absl::StrContains(FindNamed(schema.catalog.ours, "coldshard_feed")->sql, "review_after");
}

absl::Status WidenLog(Database& db, size_t key_columns) {
  ASSIGN_OR_RETURN(size_t present, db.Sql(R"(SELECT count(*) FROM pragma_table_info(
                                               'coldshard_feed_log') WHERE name GLOB 'k[0-9]*')")
                                       .Int());
  while (present < key_columns) {
    RETURN_IF_ERROR(db.Script(fmt::format("ALTER TABLE coldshard_feed_log ADD k{}", ++present)));
  }
  return absl::OkStatus();
}

absl::Status DistrustUncaptured(Database& db, const RootSchema& schema) {
  for (const SchemaObject& wanted : schema.feed->triggers) {
    const SchemaObject* present = FindNamed(schema.catalog.ours, wanted.name);
    if (present != nullptr && present->sql == wanted.sql) {
      continue;
    }
    if (wanted.name.starts_with(kCapturePrefix)) {
      RETURN_IF_ERROR(db.Sql(R"(UPDATE coldshard_feed_kinds SET stamp_after = x'',
                                  stamp_through = (SELECT head FROM coldshard_feed) WHERE name = ?)",
                             wanted.table)
                          .Run());
    }
    RETURN_IF_ERROR(
        db.Sql("UPDATE coldshard_feed_kinds SET verify_after = x'' WHERE name = ?", wanted.table)
            .Run());
  }
  return absl::OkStatus();
}

}  // namespace

bool HasFeedTables(const RootSchema& schema) {
  return std::ranges::all_of(kFeedTables, [&](const FeedTable& table) {
    return (FindNamed(schema.catalog.ours, table.name) == nullptr) == (schema.feed == nullptr);
  });
}

bool FeedTablesAreIntact(const RootSchema& schema) {
  return HasFeedTables(schema) && (schema.feed == nullptr || HasRounds(schema));
}

absl::Status InstallFeedTables(Database& db, const RootSchema& schema) {
  // Any one is useless without the others, so the feed then starts afresh, under a new epoch.
  if (!HasFeedTables(schema)) {
    for (const FeedTable& table : kFeedTables) {
      RETURN_IF_ERROR(db.Script(fmt::format("DROP TABLE IF EXISTS main.{}", table.name)));
      if (schema.feed != nullptr) {
        RETURN_IF_ERROR(db.Script(fmt::format("CREATE TABLE {}{}", table.name, table.definition)));
      }
    }
  }
  if (schema.feed == nullptr) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(FeedTablesAreIntact(schema) ? absl::OkStatus() : db.Script(kAddRounds));
  RETURN_IF_ERROR(WidenLog(db, schema.feed->widest_key()));
  return DistrustUncaptured(db, schema);
}

absl::Status ClearFeedTables(Database& db) {
  for (const FeedTable& table : kFeedTables) {
    RETURN_IF_ERROR(db.Script(fmt::format("DELETE FROM {}", table.name)));
  }
  return absl::OkStatus();
}

}  // namespace coldshard
