// The judge of every crash, disk and simulation test. It reads the files with plain SQLite calls,
// knows only docs/formats.md, and shares no code with the product.
//
// It does not decode chunks: `restore --all` and a comparison with the twin judge their contents.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace coldshard::audit {

// What is wrong, a line each. Empty if nothing is.
using Findings = std::vector<std::string>;

// One project's files. Nothing may write to them during a check, and a check changes no row.
struct Site {
  std::string project;
  std::filesystem::path root;
  std::filesystem::path journal;
  std::vector<std::filesystem::path> shards;  // Each is NAME.db, and need not exist.
};

// The root as it would be without coldshard: a database that got every acknowledged write.
struct Twin {
  std::filesystem::path file;
  // The anchor and the moved tables, each with SQL that gives a row's session. Their rows must
  // keep their order within a session; those of other tables, their order in the table.
  std::map<std::string, std::string> session_of;
};

// What holds at every instant, so also straight after a crash: each session that has left the root
// has a whole copy, and has one owner on which the root, the shards and the journal agree.
Findings CheckSafe(const Site& site);

// CheckSafe, and what holds once a sweep and GC have run undisturbed: no migration is open, no copy
// is unowned, no fence is left behind, and every file and full-text index is sound.
Findings CheckSettled(const Site& site);

// CheckSettled, and what holds after `restore --all`: the root has exactly the twin's rows, bit for
// bit, and its full-text indexes say what the twin's do.
Findings CheckRestored(const Site& site, const Twin& twin);

}  // namespace coldshard::audit
