#include "tests/crash/points.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"

namespace coldshard {
namespace {

struct Point {
  std::string_view name;
  std::string_view change;  // Empty for a commit that changes no row, but a schema or free pages.
};

// The first that fits a commit names it.
const std::vector<Point> kPoints{
    {"journal.create", "insert journal"},
    {"journal.lease", "insert migrations"},
    {"journal.retry", "migrations 1"},
    {"journal.prepared", "migrations 2"},
    {"journal.copying", "migrations 3"},
    {"journal.sealed", "migrations 4"},
    {"journal.finalized", "migrations 5"},
    {"journal.published", "migrations 6"},
    {"journal.purged", "migrations 7"},
    {"journal.abandoned", "migrations 10"},
    {"journal.take-over", "update migrations"},
    {"journal.bind", "insert stores"},
    {"journal.revision", "update stores"},
    {"journal.collected", "insert collections"},
    {"journal.patrol", "insert cursors"},
    {"journal.project", "insert projects"},
    {"journal.project", "update projects"},
    {"journal.locations", "insert locations"},
    {"journal.begin-action", "insert actions"},
    {"journal.end-action", "update actions"},
    {"journal.layout", ""},

    {"root.claim", "insert coldshard_store"},
    {"root.prepare", "coldshard_sessions 0"},
    {"root.purge", "delete messages"},
    {"root.purge", "delete parts"},
    {"root.restore", "insert messages"},
    {"root.restore", "insert parts"},
    {"root.finalize", "coldshard_sessions 2"},
    {"root.unfence", "delete coldshard_sessions"},
    {"root.ledger", "update coldshard_store"},
    {"root.parents", "insert coldshard_parents_parts"},
    {"root.forget", "delete coldshard_parents_parts"},
    {"root.layout", ""},

    {"shard.claim", "insert coldshard_store"},
    {"shard.create", "insert wipes"},
    {"shard.copy", "insert chunks"},
    {"shard.seal", "copies 1"},
    {"shard.activate", "copies 2"},
    {"shard.release", "copies 3"},
    {"shard.supersede", "copies 4"},
    {"shard.drop", "delete copies"},
    {"shard.prepare", "update copies"},
    {"shard.ledger", "update coldshard_store"},
    {"shard.promote-index", "search_indexes 2"},
    {"shard.begin-index", "search_indexes 0"},
    {"shard.index", "insert search_spans"},
    {"shard.cover", "update search_indexes"},
    {"shard.layout", ""},
};

}  // namespace

std::string NameOfCommit(std::string_view file_name, const Changes& changes) {
  const std::string_view store = file_name.starts_with("journal") ? "journal."
                                 : file_name.starts_with("root")  ? "root."
                                                                  : "shard.";
  const auto point = std::ranges::find_if(kPoints, [&](const Point& each) {
    return each.name.starts_with(store) &&
           (each.change.empty() ? changes.empty() : changes.contains(std::string(each.change)));
  });
  return point == kPoints.end() ? std::string(store) + absl::StrJoin(changes, ", ")
                                : std::string(point->name);
}

}  // namespace coldshard
