// Reading what access.h holds.
#pragma once

#include "absl/status/statusor.h"
#include "server/config/access.h"
#include "server/config/section.h"

namespace coldshard::config {

// One of [[identities]].
absl::StatusOr<IdentityConfig> ReadIdentity(const Section& entry);

// BAD_CONFIG if only some of the files are named.
absl::Status CheckTls(const Section& top, const TlsOptions& tls);

}  // namespace coldshard::config
