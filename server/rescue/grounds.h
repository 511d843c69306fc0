#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/coordinator/project.h"
#include "storage/rescue.h"

namespace coldshard {

// A project, and the ways to its stores that do not depend on the journal. The empty node is the
// coordinator's own process. Cheap to copy.
struct Grounds {
  std::shared_ptr<Project> project;
  std::shared_ptr<Rescue> root;
  std::vector<std::string> nodes;
  std::map<std::string, std::string> listed_shards;  // Those of the config, each with its node.

  // The shard files on a node's disk, of every project.
  std::function<absl::StatusOr<std::vector<FoundShard>>(const std::string& node)> find_shards;
  // `node` counts only for a shard that the project has never had.
  std::function<absl::StatusOr<std::shared_ptr<Rescue>>(const std::string& shard,
                                                        const std::string& node)>
      shard;
};

}  // namespace coldshard
