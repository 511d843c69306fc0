#include "storage/root/discard.h"

#include <fmt/core.h>

#include "storage/feed/moves.h"
#include "storage/root/full_text_upkeep.h"
#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/root/survey.h"
#include "storage/secure_delete.h"

namespace coldshard {
namespace {

absl::StatusOr<bool> ConditionHolds(RootConnection& root, const Move& move, const Marker& marker) {
  if (move.discard == Discard::kIfDeleted) {
    // A deletion that went unseen has no time here. The journal has timed its grace period.
    ASSIGN_OR_RETURN(const bool deleted, root.markers().IsDeleted(marker));
    return deleted ? root.db()
                         .Sql(R"(SELECT 1 FROM coldshard_sessions
                                 WHERE generation = ? AND coalesce(anchor_deleted_at_ms, 0) <= ?)",
                              marker.generation, move.finished_by_ms)
                         .Exists()
                   : false;
  }
  if (move.discard == Discard::kExpire) {
    ASSIGN_OR_RETURN(
        const int64_t has_rows,
        root.db().Sql(SelectAnyRow(root.schema()), Spread(marker.key), marker.generation).Int());
    return has_rows == 0;
  }
  return move.discard == Discard::kErase;
}

// Rows whose parents are archived. Without the marker, nothing would tie them to the session.
absl::Status DeleteChildren(RootConnection& root, Generation generation) {
  Database& db = root.db();
  const std::deque<MovedTable>& tables = root.schema().tables;
  for (const MovedTable& table : tables) {
    KeySet keys(db, table);
    RETURN_IF_ERROR(keys.Clear());
    if (table.parent != nullptr) {
      // A parent that is in the root may be another session's, which has taken the same key.
      RETURN_IF_ERROR(
          db.Sql(keys.AddAll(fmt::format("{} AND NOT EXISTS (SELECT 1 FROM {} p WHERE {})",
                                         FromLinks(table, 1), InMain(table.parent->info->name),
                                         IsNamedBy(table.owner, "p", "t"))),
                 generation)
              .Run());
      RETURN_IF_ERROR(
          db.Sql(keys.AddAll(fmt::format(
                     "FROM {} p CROSS JOIN {} WHERE {} AND {}", InMain(table.parent->info->name),
                     SeekingTable(table.owner, "t"), KeySet(db, *table.parent).Contains("p"),
                     NamesRow(table.owner, "t", "p"))))
              .Run());
    }
  }
  for (auto table = tables.rbegin(); table != tables.rend(); ++table) {
    const KeySet keys(db, *table);
    RETURN_IF_ERROR(NoteErased(root, *table, keys.Contains("t")));
    RETURN_IF_ERROR(RemoveFromIndexes(db, *table, keys));
    RETURN_IF_ERROR(db.Sql(fmt::format("DELETE FROM {} AS t WHERE {}", InMain(table->info->name),
                                       keys.Contains("t")))
                        .Run());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDiscard(RootConnection& root, const Move& move, const Marker& marker) {
  ASSIGN_OR_RETURN(const bool holds, ConditionHolds(root, move, marker));
  return holds ? absl::OkStatus()
               : Error(Reason::kSessionChanged, "it is in use again, so its copy is kept");
}

absl::Status TryDiscard(RootConnection& root, const Move& move) {
  ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(move.generation));
  ASSIGN_OR_RETURN(const bool holds, marker ? ConditionHolds(root, move, *marker) : false);
  if (!holds) {
    return absl::OkStatus();
  }
  return WithSecureDelete(root.db(), [&] {
    if (move.discard == Discard::kErase) {
      RETURN_IF_ERROR(DeleteChildren(root, move.generation));
    }
    return root.markers().Remove(move.generation);
  });
}

}  // namespace coldshard
