// Reads one [[projects]] entry, and makes every check of it that needs no database.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/config/section.h"

namespace coldshard::config {

// `config` gives the nodes, the sweep's defaults and the projects whose roots are taken.
absl::StatusOr<ProjectConfig> ReadProject(const Section& entry, const Config& config);

// The optional key `node` of a project or a shard, which must name one of `config.nodes`.
absl::StatusOr<std::string> ReadNodeReference(const Section& entry, const Config& config);

}  // namespace coldshard::config
