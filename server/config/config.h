// The service's configuration, as read from coldshard.toml and the environment.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/config/access.h"
#include "server/coordinator/options.h"
#include "storage/journal/options.h"
#include "storage/project_spec.h"
#include "storage/storage_options.h"

namespace coldshard {

// A storage service in another process: [[nodes]].
struct NodeConfig {
  std::string name;
  std::string address;  // A gRPC address. The path of a `unix:` one is absolute.
  std::string listen;   // Where the node itself listens. Empty: on `address`.
};

// [[shards]]. A shard keeps one file for each project.
struct ShardConfig {
  std::string name;
  std::string node;  // Empty: the coordinator's own process.
};

struct ProjectConfig {
  ProjectSpec spec;
  std::string node;      // Which node opens the root. Empty: the coordinator's own process.
  SweepOptions sweep;    // [sweep], overlaid with [projects.sweep].
  UpkeepOptions upkeep;  // With [gc] overlaid with [projects.gc].
};

// [service]
struct ServiceOptions {
  std::string listen;     // A gRPC address. Empty: coldshard.sock in the data directory.
  std::string advertise;  // Where storage nodes reach the coordinator. Empty: `listen`.
  std::string metrics_listen = "127.0.0.1:9464";  // Empty: no metrics, and no probes.
  std::string log_level = "info";
  // Where the roots of projects added through the API must lie. Empty: none can be added.
  std::filesystem::path projects_dir;
  // After SIGTERM: how long calls are still taken, so that a load balancer can learn that the
  // service is not ready; and how long those that are running then have to end.
  absl::Duration shutdown_delay;
  absl::Duration shutdown_timeout = absl::Seconds(10);
  absl::Duration audit_retention = absl::Hours(400 * 24);
};

// Every path is absolute.
struct Config {
  std::filesystem::path data_dir;
  ServiceOptions service;
  TlsOptions tls;
  std::vector<IdentityConfig> identities;
  SweepOptions sweep;
  MoveOptions moves;
  JournalOptions journal;
  StorageOptions storage;
  UpkeepOptions upkeep;
  std::vector<NodeConfig> nodes;
  std::vector<ShardConfig> shards;  // Never empty: by default one embedded shard, "shard-1".
  std::vector<ProjectConfig> projects;
};

// Whether the coordinator opens any root or shard of the config in its own process.
bool HasOwnStores(const Config& config);

// Reads `file`, then applies COLDSHARD_* overrides. Opens no database.
// BAD_CONFIG: names the file, the line and the remedy.
absl::StatusOr<Config> LoadConfig(const std::filesystem::path& file);

// As LoadConfig, for `text` whose paths are relative to `folder`. `source` names it in errors.
absl::StatusOr<Config> ParseConfig(std::string_view text, const std::filesystem::path& folder,
                                   std::string_view source);

// Reads the one [[projects]] entry of a project added through the API.
// BAD_CONFIG: also if its root, with links followed, is not inside `config.service.projects_dir`.
absl::StatusOr<ProjectConfig> ParseAddedProject(std::string_view text, const Config& config);

}  // namespace coldshard
