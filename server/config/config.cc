#include "server/config/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "base/status.h"
#include "base/text.h"
#include "base/user_file.h"
#include "server/config/access_entry.h"
#include "server/config/project_entry.h"
#include "server/config/section.h"
#include "server/config/settings.h"

namespace coldshard {
namespace {

namespace fs = std::filesystem;
using config::Section;

absl::Status ReadSettings(const Section& top, Config& config) {
  const std::vector<config::SettingGroup> groups = config::SettingsOf(config);
  std::vector<std::string_view> sections = {"projects", "shards", "nodes", "identities"};
  for (const auto& group : groups) {
    if (!group.section.empty()) {
      sections.push_back(group.section);
    }
  }
  for (const auto& group : groups) {
    if (group.section.empty()) {
      RETURN_IF_ERROR(top.Read(group.settings, sections));
    } else {
      ASSIGN_OR_RETURN(const Section section, top.Child(group.section));
      RETURN_IF_ERROR(section.Read(group.settings));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<NodeConfig> ReadNode(const Section& entry, const Config& config) {
  NodeConfig node;
  RETURN_IF_ERROR(entry.Read(
      {{"address", config::Address{&node.address}}, {"listen", config::Address{&node.listen}}},
      {"name"}));
  ASSIGN_OR_RETURN(node.name, entry.Name());
  if (node.address.empty() ||
      std::ranges::find(config.nodes, node.address, &NodeConfig::address) != config.nodes.end()) {
    return entry.Fail("address", fmt::format("node `{}` needs an address of its own", node.name),
                      fmt::format(R"(write a line such as address = "unix:{}.sock")", node.name));
  }
  return node;
}

absl::StatusOr<ShardConfig> ReadShard(const Section& entry, const Config& config) {
  RETURN_IF_ERROR(entry.Read({}, {"name", "node"}));
  ShardConfig shard;
  ASSIGN_OR_RETURN(shard.name, entry.Name());
  ASSIGN_OR_RETURN(shard.node, config::ReadNodeReference(entry, config));
  return shard;
}

// Fills one of the config's lists from the [[`key`]] entries.
template <typename Item>
absl::Status ReadEntries(const Section& top, std::string_view key,
                         absl::StatusOr<Item> (*read)(const Section&, const Config&),
                         std::vector<Item> Config::*list, Config& config) {
  ASSIGN_OR_RETURN(const std::vector<Section> entries, top.Children(key));
  std::vector<std::string> names;
  for (const Section& entry : entries) {
    ASSIGN_OR_RETURN(Item item, read(entry, config));
    ASSIGN_OR_RETURN(std::string name, entry.Name());
    // Ignoring case, as some file systems do.
    if (std::ranges::any_of(names, [&](const auto& seen) { return SameName(seen, name); })) {
      return entry.Fail("name", fmt::format("two {} are named `{}`", key, name), "rename one");
    }
    names.push_back(std::move(name));
    (config.*list).push_back(std::move(item));
  }
  return absl::OkStatus();
}

// `path` with its links followed, or empty if that is not inside `folder`.
fs::path Confine(const fs::path& path, const fs::path& folder) {
  std::error_code error;
  const fs::path real_folder = fs::weakly_canonical(folder, error);
  fs::path real = fs::weakly_canonical(path, error);
  // After a missing folder and `..`, the first pass leaves links unfollowed.
  real = fs::weakly_canonical(real, error);
  const fs::path inside = real.lexically_relative(real_folder);
  // A link that is still there dangles, and could come to point anywhere.
  const bool escapes =
      inside.empty() || inside == "." || *inside.begin() == ".." || fs::is_symlink(real, error);
  return escapes ? fs::path() : real;
}

}  // namespace

bool HasOwnStores(const Config& config) {
  return std::ranges::find(config.shards, "", &ShardConfig::node) != config.shards.end() ||
         std::ranges::find(config.projects, "", &ProjectConfig::node) != config.projects.end();
}

absl::StatusOr<Config> LoadConfig(const fs::path& file) {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadConfigFile(file, "pass --config FILE, or draft one: coldshard init DB"));
  return ParseConfig(text, fs::absolute(file).parent_path(), file.string());
}

absl::StatusOr<Config> ParseConfig(std::string_view text, const fs::path& folder,
                                   std::string_view source) {
  const fs::path base = fs::absolute(folder);
  ASSIGN_OR_RETURN(const Section top, Section::Parse(text, source, base));
  Config config{.data_dir = base / "data"};
  RETURN_IF_ERROR(ReadSettings(top, config));
  // Before the projects, whose sweeps start from [sweep].
  RETURN_IF_ERROR(config::ApplyEnvironment(config, base));
  RETURN_IF_ERROR(config::CheckTls(top, config.tls));
  ASSIGN_OR_RETURN(const std::vector<Section> identities, top.Children("identities"));
  for (const Section& entry : identities) {
    ASSIGN_OR_RETURN(config.identities.emplace_back(), config::ReadIdentity(entry));
  }
  RETURN_IF_ERROR(ReadEntries(top, "nodes", ReadNode, &Config::nodes, config));
  RETURN_IF_ERROR(ReadEntries(top, "shards", ReadShard, &Config::shards, config));
  if (config.shards.empty()) {
    config.shards.push_back({.name = "shard-1"});
    config.upkeep.placement.opens_shards = true;
  }
  RETURN_IF_ERROR(ReadEntries(top, "projects", config::ReadProject, &Config::projects, config));
  return config;
}

absl::StatusOr<ProjectConfig> ParseAddedProject(std::string_view text, const Config& config) {
  const fs::path& folder = config.service.projects_dir;
  if (folder.empty()) {
    return Error(Reason::kBadConfig, "this service does not accept new projects",
                 "set `projects_dir` under [service] to the folder that holds their roots");
  }
  ASSIGN_OR_RETURN(const Section top, Section::Parse(text, "project config", folder));
  RETURN_IF_ERROR(top.Read({}, {"projects"}));
  ASSIGN_OR_RETURN(const std::vector<Section> entries, top.Children("projects"));
  if (entries.size() != 1) {
    return top.Fail("projects", fmt::format("found {} [[projects]] entries", entries.size()),
                    "send exactly one");
  }
  ASSIGN_OR_RETURN(ProjectConfig project, config::ReadProject(entries[0], config));
  project.spec.root = Confine(project.spec.root, folder);
  if (project.spec.root.empty()) {
    return entries[0].Fail("root", "the root is not inside the service's `projects_dir`",
                           "move the database there, and name it relative to that folder");
  }
  return project;
}

}  // namespace coldshard
