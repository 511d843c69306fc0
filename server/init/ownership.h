// Which table holds the sessions, and which tables' rows belong to them.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/init/draft.h"
#include "server/init/links.h"

namespace coldshard::init {

// Fills all of a draft but its finish time and its search columns. See DraftProject.
absl::StatusOr<Draft> FindOwnership(const std::vector<TableInfo>& tables,
                                    const std::vector<Link>& links, std::string_view anchor);

}  // namespace coldshard::init
