#include "storage/sessions/root_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

// An index entry costs about this many times less to pass over than a row.
constexpr int64_t kEntriesPerRow = 8;

std::string Collated(const std::string& value, const IndexColumn& column) {
  return fmt::format("{} COLLATE {}", value, Quote(column.collation));
}

std::string KeyParameters(std::span<const IndexColumn> key, size_t first) {
  return JoinIndexed(key.size(), ", ",
                     [&](size_t i) { return Collated(Parameters(first + i, 1), key[i]); });
}

// If the index that finds a session has its rows in row order: how many of the row key's columns
// that search fixes.
std::optional<size_t> OrderedAfter(const MovedTable& table) {
  const Link& owner = table.owner;
  if (table.parent != nullptr || owner.index == nullptr) {
    return std::nullopt;
  }
  if (table.info->without_rowid) {
    return owner.index->primary
               ? std::optional(std::min(owner.index_prefix, table.row_key.size() - 1))
               : std::nullopt;
  }
  return owner.index_prefix == owner.index->columns.size() ? std::optional<size_t>(0)
                                                           : std::nullopt;
}

// Unless the application's index on the session is in row order, there are two ways to a page:
// sort the session's index entries, which suits a small session, or walk the table and pick its
// rows out, which suits a large one. Each is tried with a growing allowance until one gets there,
// and a page costs little more than the cheaper way.
//
// Parameters: the session's key, its generation, a limit, and a row key.
class RootPage {
 public:
  RootPage(Database& db, const MovedTable& table, const SessionKey& key, Generation generation,
           const PageRange& range)
      : db_(db),
        table_(table),
        key_(key),
        generation_(generation),
        range_(range),
        limit_(Parameters(key.values().size() + 2, 1)),
        row_key_(ColumnList("t", table.row_key)),
        position_(range.from),
        page_(range) {}

  absl::StatusOr<PageRows> Read(const std::vector<std::string>& sources) && {
    // Walking finds rows only through parents that are in the root.
    for (int64_t rows = 2 * static_cast<int64_t>(range_.rows);
         sources.size() == 1 && !OrderedAfter(table_); rows *= 4) {
      ASSIGN_OR_RETURN(const bool large,
                       Sql(fmt::format("SELECT 1 {} LIMIT 1 OFFSET {}", sources[0], limit_),
                           rows * kEntriesPerRow)
                           .Exists());
      if (!large) {
        break;
      }
      ASSIGN_OR_RETURN(const bool table_ended, Walk(rows));
      if (table_ended || page_.full()) {
        return std::move(page_);
      }
    }
    RETURN_IF_ERROR(Sort(sources));
    return std::move(page_);
  }

 private:
  Query Sql(const std::string& sql, int64_t limit) {
    return db_.Sql(sql, Spread(key_), generation_, limit, Spread(position_));
  }

  std::string InRange() const {
    const size_t fixed = OrderedAfter(table_).value_or(0);
    const std::vector<IndexColumn> rest(table_.row_key.begin() + static_cast<ptrdiff_t>(fixed),
                                        table_.row_key.end());
    return position_.empty() ? "1"
                             : fmt::format("({}) {}{} ({})", ColumnList("t", rest),
                                           range_.backwards ? "<" : ">", inclusive_ ? "=" : "",
                                           KeyParameters(rest, key_.values().size() + 3 + fixed));
  }

  template <typename Name>
  std::string OrderBy(const Name& name) const {
    return "ORDER BY " + JoinIndexed(table_.row_key.size(), ", ", [&](size_t i) {
             return Collated(name(i), table_.row_key[i]) + (range_.backwards ? " DESC" : "");
           });
  }

  std::string InRowOrder() const {
    return OrderBy([&](size_t i) { return Qualified("t", table_.row_key[i].name); });
  }

  // True at the end of the table.
  absl::StatusOr<bool> Walk(int64_t rows) {
    const std::string owned = IsOwned(table_);
    int64_t seen = 0;
    Tuple last;
    RETURN_IF_ERROR(Sql(fmt::format("SELECT {}, {} FROM {} t WHERE {} {} LIMIT {}", owned, row_key_,
                                    InMain(table_.info->name), InRange(), InRowOrder(), limit_),
                        rows)
                        .While([&](const Row& row) {
                          ++seen;
                          last = row.Columns(1, static_cast<int>(table_.row_key.size()));
                          if (row.Int(0) != 0) {
                            found_.push_back(last);
                          }
                          return found_.size() < page_.room();
                        }));
    const bool ended = seen < rows && found_.size() < page_.room();
    position_ = std::move(last);
    inclusive_ = false;
    RETURN_IF_ERROR(LoadFound());
    return ended;
  }

  absl::Status Sort(const std::vector<std::string>& sources) {
    const std::string keys = Join(sources, " UNION ", [&](const std::string& source) {
      return fmt::format("SELECT {} {} AND {}", row_key_, source, InRange());
    });
    ASSIGN_OR_RETURN(
        found_, Sql(fmt::format("{} {} LIMIT {}", keys,
                                OrderBy([](size_t i) { return std::to_string(i + 1); }), limit_),
                    static_cast<int64_t>(page_.room()))
                    .All(WholeRow));
    return LoadFound();
  }

  // Keys are found first, so that the content of a row that is passed over is never loaded.
  absl::Status LoadFound() {
    const std::string select =
        fmt::format("SELECT {} FROM {} t WHERE {}", ColumnList("t", table_.info->columns),
                    InMain(table_.info->name), EqualsParameters("t", table_.row_key));
    for (Tuple& key : std::exchange(found_, {})) {
      if (page_.full()) {
        break;
      }
      PageRow row{.key = std::move(key)};
      RETURN_IF_ERROR(db_.Sql(select, Spread(row.key)).Each([&](const Row& stored) {
        stored.Encode(0, stored.size(), row.content);
      }));
      page_.Add(std::move(row));
    }
    return absl::OkStatus();
  }

  Database& db_;
  const MovedTable& table_;
  const SessionKey& key_;
  const Generation generation_;
  const PageRange& range_;
  const std::string limit_;
  const std::string row_key_;

  Tuple position_;
  bool inclusive_ = true;
  std::vector<Tuple> found_;
  PageRows page_;
};

// Whether the root may have a row under any parent in the session's copy. Finding out takes a seek
// for each. But no such row can arrive past intact fences, and a connection does not outlive its
// schema, so it remembers the large sessions that had none.
absl::StatusOr<bool> MayHaveLinkedRows(RootConnection& root, const MovedTable& table,
                                       const Marker& marker) {
  constexpr int64_t kFewRows = 256;
  if (marker.rows < kFewRows || !marker.has_left() || marker.rows_in_root > 0) {
    return true;
  }
  Database& db = root.db();
  RETURN_IF_ERROR(db.Script(R"(CREATE TEMP TABLE IF NOT EXISTS coldshard_childless(
      generation, position, PRIMARY KEY (generation, position)) WITHOUT ROWID)"));
  ASSIGN_OR_RETURN(
      const bool known,
      db.Sql("SELECT 1 FROM temp.coldshard_childless WHERE generation = ? AND position = ?",
             marker.generation, table.position)
          .Exists());
  if (known) {
    return false;
  }
  ASSIGN_OR_RETURN(const int64_t childless,
                   db.Sql(fmt::format("INSERT INTO temp.coldshard_childless SELECT ?1, ?2 "
                                      "WHERE NOT EXISTS (SELECT 1 {})",
                                      FromLinks(table, 1)),
                          marker.generation, table.position)
                       .Changes());
  return childless == 0;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FindRootRows(RootConnection& root, const MovedTable& table,
                                                      const std::optional<Marker>& marker) {
  std::vector<std::string> sources{FromSession(table)};
  if (!marker || table.parent == nullptr ||
      FindNamed(root.schema().catalog.ours, LinkTable(table)) == nullptr) {
    return sources;
  }
  // Looking under every archived parent is costly, so it is done only if a fence has been missing.
  ASSIGN_OR_RETURN(bool in_doubt, root.markers().WasUnfenced(marker->generation));
  if (in_doubt && root.objects_intact()) {
    ASSIGN_OR_RETURN(in_doubt, MayHaveLinkedRows(root, table, *marker));
  }
  if (in_doubt || !root.objects_intact()) {
    sources.push_back(FromLinks(table, root.schema().key.size() + 1));
  }
  return sources;
}

absl::StatusOr<PageRows> ReadRootPage(RootConnection& root, const MovedTable& table,
                                      const SessionKey& key, const std::optional<Marker>& marker,
                                      const PageRange& range) {
  ASSIGN_OR_RETURN(const std::vector<std::string> sources, FindRootRows(root, table, marker));
  return RootPage(root.db(), table, key, marker ? marker->generation : Generation{}, range)
      .Read(sources);
}

absl::StatusOr<int64_t> CompareRowKeys(Database& db, const MovedTable& table, const Tuple& a,
                                       const Tuple& b) {
  if (!table.info->without_rowid) {
    ByteReader left(a.bytes());
    ByteReader right(b.bytes());
    const auto order = ReadValue(left).integer <=> ReadValue(right).integer;
    return static_cast<int64_t>(std::is_gt(order)) - static_cast<int64_t>(std::is_lt(order));
  }
  return db
      .Sql(fmt::format("SELECT (({0}) > ({1})) - (({0}) < ({1}))", KeyParameters(table.row_key, 1),
                       KeyParameters(table.row_key, 1 + table.row_key.size())),
           Spread(a), Spread(b))
      .Int();
}

}  // namespace coldshard
