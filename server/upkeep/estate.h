#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/coordinator/project.h"
#include "storage/upkeep.h"

namespace coldshard {

// A project, with the calls that upkeep makes on its stores. Cheap to copy.
struct Estate {
  std::shared_ptr<Project> project;
  std::shared_ptr<RootUpkeep> root;
  std::function<absl::StatusOr<std::shared_ptr<ShardUpkeep>>(const std::string& shard)> shard;
  bool has_anchor_table = true;
};

}  // namespace coldshard
