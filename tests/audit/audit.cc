#include "tests/audit/audit.h"

#include <fmt/core.h>

#include "tests/audit/file.h"
#include "tests/audit/ownership.h"
#include "tests/audit/rows.h"

namespace coldshard::audit {
namespace {

enum class Stage { kSafe, kSettled, kRestored };

// The tables in which a root keeps more about a marker.
constexpr const char* kSatellites = R"(
SELECT name FROM sqlite_schema WHERE type = 'table' AND (name GLOB 'coldshard_parents_*'
  OR name IN ('coldshard_voids', 'coldshard_ids', 'coldshard_renumbered')))";

constexpr const char* kWrongTotals = R"(
SELECT shard FROM stores s WHERE project = ?1 AND shard <> '' AND (sessions, row_count) <> (
  SELECT count(*), total(row_count) FROM locations WHERE project = ?1 AND shard = s.shard))";

void CheckSound(File& file, Findings& findings) {
  if (const std::string verdict = file.Column("PRAGMA integrity_check(1)")[0]; verdict != "ok") {
    findings.push_back(fmt::format("{} is corrupt: {}", file.name(), verdict));
  }
  for (const std::string& table : file.FullTextTables()) {
    if (!file.IsSound(table, /*against_content=*/false)) {
      findings.push_back(fmt::format("full-text index {} of {} is corrupt", table, file.name()));
    }
  }
}

void CheckNoOrphans(File& file, const std::string& table, const std::string& column,
                    const std::string& owners, Findings& findings) {
  if (file.Has(table) && !file.Rows(fmt::format("SELECT 1 FROM {} WHERE {} NOT IN ({}) LIMIT 1",
                                                Quoted(table), column, owners))
                              .empty()) {
    findings.push_back(
        fmt::format("{} of {} has rows of a {} that is gone", table, file.name(), column));
  }
}

void CheckFiles(const Site& site, File& root, File& journal, std::vector<File>& shards,
                Findings& findings) {
  CheckSound(root, findings);
  for (const std::string& table : root.Column(kSatellites)) {
    CheckNoOrphans(root, table, "generation", "SELECT generation FROM coldshard_sessions",
                   findings);
  }
  CheckSound(journal, findings);
  for (const std::string& shard : journal.Column(kWrongTotals, site.project)) {
    findings.push_back(fmt::format("the journal's totals for {} are wrong", shard));
  }
  for (File& shard : shards) {
    CheckSound(shard, findings);
    for (const char* table : {"chunks", "search_spans"}) {
      CheckNoOrphans(shard, table, "copy", "SELECT id FROM copies", findings);
    }
  }
}

Findings Check(Stage stage, const Site& site, const Twin& twin) {
  Findings findings;
  try {
    File root(site.root);
    File journal(site.journal);
    std::vector<File> shards;
    for (const std::filesystem::path& path : site.shards) {
      if (std::filesystem::exists(path)) {
        shards.emplace_back(path);
      }
    }
    const Ownership ownership(site.project, root, journal, shards);
    ownership.CheckOneOwner(findings);
    if (stage >= Stage::kSettled) {
      ownership.CheckAtRest(findings);
      CheckFiles(site, root, journal, shards, findings);
    }
    if (stage == Stage::kRestored) {
      ownership.CheckAllInRoot(findings);
      CompareWithTwin(root, twin, findings);
    }
  } catch (const Unreadable& error) {
    findings.emplace_back(error.what());
  }
  return findings;
}

}  // namespace

Findings CheckSafe(const Site& site) { return Check(Stage::kSafe, site, {}); }

Findings CheckSettled(const Site& site) { return Check(Stage::kSettled, site, {}); }

Findings CheckRestored(const Site& site, const Twin& twin) {
  return Check(Stage::kRestored, site, twin);
}

}  // namespace coldshard::audit
