#include "tests/simulation/reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/sessions/session_reader.h"
#include "tests/audit/rows.h"
#include "tests/simulation/cells.h"

namespace coldshard::simulation {
namespace {

audit::Cells CellsOf(const Row& row) { return ToCells(WholeRow(row).bytes()); }

}  // namespace

void Reader::Act() {
  (chaos_.OneIn(2) && world_.is_searched() ? CheckSearch() : CheckSession(workload_.AnySession()))
      .IgnoreError();
}

absl::Status Reader::CheckSession(const std::string& session) {
  const std::string table = chaos_.Pick({"messages", "parts"});
  ReadRequest request{Key(session), table, /*newest_first=*/chaos_.OneIn(4), chaos_.Pick({2, 100})};
  std::vector<audit::Cells> rows;
  const absl::Status status =
      world_.Command(world_.AnyCoordinator(), "read", [&](Coordinator& coordinator, Job&) {
        do {
          ASSIGN_OR_RETURN(const Binding binding, coordinator.project().binding());
          ASSIGN_OR_RETURN(const ReadResult page, world_.root().Run([&](RootNode& root) {
            return ReadSession(*root.file, *root.archive, binding, request);
          }));
          std::ranges::transform(page.rows, std::back_inserter(rows), ToCells);
          request.page_token = page.next_page_token;
        } while (!request.page_token.empty());
        return absl::OkStatus();
      });
  const bool found = !Is(status, Reason::kSessionNotFound);
  if (workload_.doomed().contains(session) || (found && !status.ok())) {
    return status;
  }
  Database& twin = workload_.twin_db();
  audit::Findings findings;
  if (found != twin.Sql("SELECT 1 FROM sessions WHERE id = ?", session).Exists().value()) {
    findings.push_back(
        fmt::format("session {} {}", session, found ? "is still served" : "is gone"));
  } else if (found) {
    const std::string select = fmt::format("SELECT * FROM {} WHERE {} = ? ORDER BY rowid {}", table,
                                           table == "parts" ? kSessionOfPart : "session",
                                           request.newest_first ? "DESC" : "ASC");
    std::vector<audit::Cells> expected = twin.Sql(select, session).All(CellsOf).value();
    if (workload_.meddles()) {
      std::ranges::sort(rows);
      std::ranges::sort(expected);
    }
    audit::CompareRows(fmt::format("a read of {} of {}", table, session), rows, expected, findings);
  }
  chaos_.Find(findings);
  return absl::OkStatus();
}

absl::StatusOr<SearchResult> Reader::SearchFor(Project& project, const std::string& word) {
  ASSIGN_OR_RETURN(const Binding binding, project.binding());
  std::vector<SearchedShard> shards;
  for (const std::string name : World::kShards) {
    ASSIGN_OR_RETURN(const Binding known, project.binding(name));
    shards.push_back({name, [&host = world_.shard(name), known](const MatchRequest& wanted,
                                                                const IndexMark& since) {
                        return host.Call("FindMatches", [=](ShardNode& shard, bool) {
                          return FindInShard(*shard.index, known, wanted, since);
                        });
                      }});
  }
  return world_.root().Run([&](RootNode& root) {
    return Search({.file = *root.file,
                   .archive = *root.archive,
                   .memory = *root.search,
                   .binding = binding,
                   .shards = shards,
                   .shard_patience = 2 * Chaos::kLease,
                   .snapshot_patience = Chaos::kLease / 4},
                  {.query = word, .page_size = 100},
                  [](int64_t, int64_t) { return absl::OkStatus(); });
  });
}

absl::Status Reader::CheckSearch() {
  SearchResult result;
  RETURN_IF_ERROR(
      world_.Command(world_.AnyCoordinator(), "search", [&](Coordinator& coordinator, Job&) {
        ASSIGN_OR_RETURN(result, SearchFor(coordinator.project(), "text"));
        for (const ShardAnswer& shard : result.shards) {
          RETURN_IF_ERROR(shard.status);  // The caller is told that hits are missing.
        }
        return absl::OkStatus();
      }));
  std::vector<audit::Cells> hits;
  for (const Hit& hit : result.hits) {
    hits.push_back(ToCells(std::string(hit.session.bytes()).append(hit.row_key.bytes())));
  }
  std::vector<audit::Cells> expected =
      workload_.twin_db()
          .Sql("SELECT session, id FROM messages WHERE body GLOB 'text *'")
          .All(CellsOf)
          .value();
  for (std::vector<audit::Cells>* rows : {&hits, &expected}) {
    std::erase_if(*rows,
                  [&](const auto& row) { return workload_.doomed().contains(row[0].bytes); });
    std::ranges::sort(*rows);
  }
  audit::Findings findings;
  audit::CompareRows("a search", hits, expected, findings);
  chaos_.Find(findings);
  return absl::OkStatus();
}

}  // namespace coldshard::simulation
