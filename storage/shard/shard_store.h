// One project's archive on one shard.
#pragma once

#include <filesystem>
#include <memory>

#include "storage/store.h"

namespace coldshard {

// Touches no file until it is called.
std::unique_ptr<Store> MakeShardStore(StoreName name, std::filesystem::path file);

}  // namespace coldshard
