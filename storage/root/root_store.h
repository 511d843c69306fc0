// The application's database, as a store.
#pragma once

#include <memory>

#include "storage/root.h"
#include "storage/root/root_file.h"

namespace coldshard {

// Touches no file until it is called.
std::unique_ptr<Root> MakeRootStore(std::shared_ptr<RootFile> file);

}  // namespace coldshard
