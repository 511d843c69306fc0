#include "storage/search/root_matches.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "storage/root/full_text_plan.h"
#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/root/survey.h"
#include "storage/search/application_index.h"
#include "storage/search/score.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr size_t kMostRememberedKeys = 4096;

// SQL for the session of the row whose key is in the parameters.
struct OwnerSql {
  std::string columns;  // Selects the columns that name it.
  // For a stray, whose parent or some further ancestor may be archived. Each selects an encoded
  // key.
  std::vector<std::string> by_links;
};

OwnerSql SelectOwner(const RootSchema& schema, const MovedTable& table) {
  const std::string test = EqualsParameters("t", table.row_key);
  OwnerSql sql;
  std::string alias = "t";
  std::string from = InMain(table.info->name) + " t";
  const MovedTable* at = &table;
  for (; at->parent != nullptr; at = at->parent, alias += 'p') {
    if (FindNamed(schema.catalog.ours, LinkTable(*at)) != nullptr) {
      sql.by_links.push_back(fmt::format(
          R"(SELECT s.session_key FROM {} CROSS JOIN {} l ON {}
             CROSS JOIN coldshard_sessions s ON s.generation = l.generation WHERE {})",
          from, InMain(LinkTable(*at)), IsNamedBy(LinkTo(*at), "l", alias), test));
    }
    from += fmt::format(" CROSS JOIN {} {}p ON {}", InMain(at->parent->info->name), alias,
                        IsNamedBy(at->owner, alias + 'p', alias));
  }
  sql.columns =
      fmt::format("SELECT {} FROM {} WHERE {}", ColumnList(alias, at->owner.columns), from, test);
  return sql;
}

// The matches in one table.
class TableFinder {
 public:
  TableFinder(RootConnection& root, const IndexDefinition& definition,
              const IndexDefinition::Table& searched, const MatchRequest& request,
              BestMatches& best)
      : root_(root),
        definition_(definition),
        searched_(searched),
        table_(*root.schema().FindTable(searched.name)),
        request_(request),
        best_(best),
        select_owner_(SelectOwner(root.schema(), table_)) {}

  absl::Status Find(ScratchIndex& scratch, const Progress& progress) {
    ASSIGN_OR_RETURN(const std::optional<ApplicationIndex> own,
                     FindApplicationIndex(root_, table_, definition_.tokenizer, request_.query));
    if (own) {
      RETURN_IF_ERROR(Ask(*own));
    }
    return own && own->complete
               ? absl::OkStatus()
               : Scan(own ? "NOT " + IsIndexed(*own->index, "t") : "1", scratch, progress);
  }

 private:
  absl::Status Ask(const ApplicationIndex& own) {
    Database& db = root_.db();
    const std::string select_key =
        fmt::format("SELECT {} FROM {} t WHERE {} = ? AND {}", ColumnList("t", table_.row_key),
                    InMain(table_.info->name), Qualified("t", own.index->content_rowid),
                    IsIndexed(*own.index, "t"));
    RETURN_IF_ERROR(DefineScore(db));
    Shortlist shortlist(best_, [&](int64_t doc, int64_t score) {
      // An index that is kept by hand may outlive a row.
      return db.Sql(select_key, doc).Each([&](const Row& row) {
        return Add(WholeRow(row), row.Int(0), score);
      });
    });
    RETURN_IF_ERROR(
        db.Sql(fmt::format("SELECT f.rowid, coldshard_score({}) FROM {}(?) f",
                           Qualified("f", own.index->name), InMain(own.index->name)),
               own.query)
            .Each([&](const Row& match) { return shortlist.Offer(match.Int(0), match.Int(1)); }));
    return shortlist.Flush();
  }

  std::string ScanSql(const std::string& test) const {
    const std::string text = Join(definition_.Columns(), ", ", [&](const std::string& column) {
      return HasName(searched_.columns, column) ? Qualified("t", column) : "NULL";
    });
    const std::string order = Join(table_.row_key, ", ", [](const IndexColumn& column) {
      return Qualified("t", column.name) + " COLLATE " + Quote(column.collation);
    });
    return fmt::format("SELECT {}, {} {} AND {} {}", text, ColumnList("t", table_.row_key),
                       request_.session.empty()
                           ? fmt::format("FROM {} t WHERE 1", InMain(table_.info->name))
                           : FromSession(table_),
                       test, table_.info->without_rowid ? "ORDER BY " + order : "");
  }

  // Looks at the rows that pass `test`.
  absl::Status Scan(const std::string& test, ScratchIndex& scratch, const Progress& progress) {
    RETURN_IF_ERROR(scratch.NarrowTo(request_.query));
    const int columns = static_cast<int>(definition_.Columns().size());
    std::vector<Tuple> keys;  // Of the rows in `scratch`.
    int64_t rows_before = 0;
    const auto match = [&] {
      RETURN_IF_ERROR(scratch.Match(request_.query, [&](int64_t doc, int64_t score) {
        const int64_t row =
            table_.info->without_rowid ? rows_before + doc : keys[doc].values()[0].integer;
        return best_.MayWant(score) ? Add(keys[doc], row, score) : absl::OkStatus();
      }));
      rows_before += std::ssize(keys);
      keys.clear();
      RETURN_IF_ERROR(scratch.Clear());
      return progress(0, 0);
    };
    RETURN_IF_ERROR(
        root_.db().Sql(ScanSql(test), Spread(request_.session)).Each([&](const Row& row) {
          const Tuple text = row.Columns(0, columns);
          RETURN_IF_ERROR(scratch.Add(std::ssize(keys), text.values()));
          keys.push_back(row.Columns(columns, row.size() - columns));
          return scratch.IsFull() ? match() : absl::OkStatus();
        }));
    return match();
  }

  absl::Status Add(const Tuple& row_key, int64_t row, int64_t score) {
    Database& db = root_.db();
    ASSIGN_OR_RETURN(std::optional<Tuple> owner,
                     db.Sql(select_owner_.columns, Spread(row_key)).First(WholeRow));
    for (size_t i = 0; !owner && i < select_owner_.by_links.size(); ++i) {
      ASSIGN_OR_RETURN(owner,
                       db.Sql(select_owner_.by_links[i], Spread(row_key)).First([](const Row& key) {
                         return Tuple(key.String(0));
                       }));
    }
    if (!owner) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(SessionKey session, Resolve(*owner));
    if (!session.empty()) {
      best_.Add(
          {.place = {score, std::move(session), searched_.name}, .row = row, .row_key = row_key});
    }
    return absl::OkStatus();
  }

  // A row may spell its session's key otherwise than the anchor does. Empty if there is none.
  absl::StatusOr<SessionKey> Resolve(const Tuple& spelling) {
    if (const auto known = sessions_.find(spelling); known != sessions_.end()) {
      return known->second;
    }
    if (sessions_.size() == kMostRememberedKeys) {
      sessions_.clear();
    }
    const absl::StatusOr<SessionKey> key = ResolveKey(root_, spelling);
    if (!key.ok() && !Is(key.status(), Reason::kSessionNotFound)) {
      return key.status();
    }
    return sessions_[spelling] = key.value_or(SessionKey());
  }

  RootConnection& root_;
  const IndexDefinition& definition_;
  const IndexDefinition::Table& searched_;
  const MovedTable& table_;
  const MatchRequest& request_;
  BestMatches& best_;
  const OwnerSql select_owner_;
  std::map<Tuple, SessionKey> sessions_;
};

}  // namespace

absl::StatusOr<std::vector<Match>> FindInRoot(RootConnection& root,
                                              const IndexDefinition& definition,
                                              const MatchRequest& request, ScratchIndex& scratch,
                                              const Progress& progress) {
  BestMatches best(request);
  for (const IndexDefinition::Table& table : definition.tables) {
    RETURN_IF_ERROR(TableFinder(root, definition, table, request, best).Find(scratch, progress));
  }
  return std::move(best).Sorted();
}

}  // namespace coldshard
