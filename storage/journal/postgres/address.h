#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace coldshard::postgres {

// What `url` names, with no password, for messages: "PostgreSQL (host=db dbname=journal)".
// BAD_CONFIG, which quotes none of it, if it is malformed.
absl::StatusOr<std::string> DescribeUrl(const std::string& url);

}  // namespace coldshard::postgres
