#pragma once

#include <memory>

#include "storage/root/root_file.h"
#include "storage/upkeep.h"

namespace coldshard {

std::unique_ptr<RootUpkeep> MakeRootUpkeep(std::shared_ptr<RootFile> file);

}  // namespace coldshard
