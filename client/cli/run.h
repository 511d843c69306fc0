// The CLI's entry point.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command_line.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace coldshard::cli {

// Reaches the service when there is no --server. Called at most once a command.
using Connector =
    std::function<absl::StatusOr<std::shared_ptr<grpc::Channel>>(const GlobalFlags& flags)>;

// Parses `words` and runs the verb that they name.
absl::Status RunCommand(const std::vector<std::string>& words, const std::vector<Verb>& verbs,
                        const Connector& connect, const std::stop_token& stop);

}  // namespace coldshard::cli
