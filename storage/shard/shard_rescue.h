#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "storage/rescue.h"
#include "storage/search/shard_index.h"
#include "storage/shard/shard_file.h"

namespace coldshard {

// Snapshots are made in the folder `scratch`.
std::unique_ptr<Rescue> MakeShardRescue(std::shared_ptr<ShardFile> file,
                                        std::shared_ptr<ShardIndex> index,
                                        std::filesystem::path scratch);

// Every file `folder`/PROJECT/SHARD.db. None if there is no such folder.
absl::StatusOr<std::vector<FoundShard>> FindShardFiles(const std::filesystem::path& folder);

}  // namespace coldshard
