// One running coldshard process: the roles that it plays, wired together over gRPC.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace coldshard {

enum class Role {
  kAll,          // The coordinator, and every store that is on no named node.
  kCoordinator,  // The coordinator alone: every store must be on a named node.
  kStorage,      // The stores of one named node.
};

struct ServeOptions {
  Role role = Role::kAll;
  std::string node;       // For Role::kStorage.
  std::string listen;     // In place of the config's address, unless empty.
  bool insecure = false;  // Allows TCP without TLS, where anyone who can connect is an admin.
};

// Destroying it drains it: it turns unready, refuses new calls, ends running ones and its own work
// at their next durable step, and releases its leases.
class Service {
 public:
  // Listens, sweeps on a cadence and answers scrapes and probes.
  // ALREADY_EXISTS: another process serves this data directory or node.
  static absl::StatusOr<std::unique_ptr<Service>> Serve(const Config& config,
                                                        const ServeOptions& options);

  // For one command: reaches the process that has this data directory, or else starts the
  // services here, with no background sweep. A command that changes nothing leaves no files.
  static absl::StatusOr<std::unique_ptr<Service>> ForCommand(const Config& config);

  virtual ~Service() = default;

  // Reaches the admin and session APIs.
  virtual std::shared_ptr<grpc::Channel> channel() const = 0;
};

}  // namespace coldshard
