// Decides how the application's full-text tables stay in step with a move.
//
// A move runs with the application's triggers off. TEMP triggers still run, so the statements that
// write to full-text tables, and the triggers that the config names, are copied into those.
#pragma once

#include "storage/project_spec.h"
#include "storage/root/schema.h"
#include "storage/sql/database.h"

namespace coldshard {

// A TEMP table. While it holds a full-text table's name, inserts are not indexed there.
inline constexpr std::string_view kSkipIndexTable = "coldshard_skip_index";

// Fills in each table's `full_text`, and the schema's `move_triggers`. Adds a blocker for each
// index that a move could not keep sound.
absl::Status PlanFullTextUpkeep(Database& db, const ProjectSpec& spec, RootSchema& schema);

// SQL: whether `index`, which must list its rows, has the row called `alias`.
std::string IsIndexed(const FullTextIndex& index, std::string_view alias);

}  // namespace coldshard
