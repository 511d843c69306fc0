#pragma once

#include <filesystem>
#include <memory>

#include "storage/rescue.h"
#include "storage/root/root_file.h"

namespace coldshard {

// Snapshots are made in the folder `scratch`.
std::unique_ptr<Rescue> MakeRootRescue(std::shared_ptr<RootFile> file,
                                       std::filesystem::path scratch);

}  // namespace coldshard
