#include "server/verbs/find_config.h"

#include <filesystem>
#include <system_error>

#include "base/status.h"
#include "server/verbs/chat_project.h"

namespace coldshard {
namespace {

// A link that dangles counts: the user meant something to be there.
bool Present(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::exists(std::filesystem::symlink_status(path, unknown));
}

}  // namespace

absl::StatusOr<Config> FindConfig(const std::string& flag, BuiltInChat built_in) {
  if (!flag.empty() || Present(kDefaultConfigFile)) {
    return LoadConfig(flag.empty() ? kDefaultConfigFile : flag);
  }
  ASSIGN_OR_RETURN(Config config, ChatConfig(std::filesystem::current_path()));
  std::filesystem::path& root = config.projects.front().spec.root;
  root = config.data_dir / root.filename();
  // A journal means that the directory has been used, perhaps with a config that has gone missing.
  // A new, empty root must never take the place of that one.
  if (built_in == BuiltInChat::kCreate && !Present(config.data_dir / "journal.db")) {
    RETURN_IF_ERROR(CreateChatDatabase(root, AutoVacuum::kIncremental).status());
  }
  if (!Present(root)) {
    return LoadConfig(kDefaultConfigFile);
  }
  return config;
}

}  // namespace coldshard
