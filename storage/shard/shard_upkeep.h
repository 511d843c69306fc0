#pragma once

#include <memory>

#include "storage/search/shard_index.h"
#include "storage/shard/shard_file.h"
#include "storage/upkeep.h"

namespace coldshard {

std::unique_ptr<ShardUpkeep> MakeShardUpkeep(std::shared_ptr<ShardFile> file,
                                             std::shared_ptr<ShardIndex> index);

}  // namespace coldshard
