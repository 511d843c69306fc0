// Where a process listens, and whether its config makes that safe.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/config/config.h"
#include "server/service.h"

namespace coldshard {

// The address that `serve` listens on, beside a coordinator's socket. Empty if there is none.
// BAD_CONFIG: the role does not fit the config, or it would use TCP with neither TLS nor
// `options.insecure`.
absl::StatusOr<std::string> AddressToServe(const Config& config, const ServeOptions& options);

}  // namespace coldshard
