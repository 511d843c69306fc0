// One project's archive on one shard.
#pragma once

#include <memory>

#include "storage/search/shard_index.h"
#include "storage/shard/shard_file.h"
#include "storage/store.h"

namespace coldshard {

// Touches no file until it is called.
std::unique_ptr<Store> MakeShardStore(StoreName name, std::shared_ptr<ShardFile> file,
                                      std::shared_ptr<ShardIndex> index);

}  // namespace coldshard
