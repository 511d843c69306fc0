// Results on stdout, errors on stderr. All text is escaped here, so callers pass it as it is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace coldshard::cli {

// Each call fails once stdout does: with CANCELLED if its reader has gone, as `head` does.
class Console {
 public:
  explicit Console(bool json) : json_(json) {}

  bool json() const { return json_; }

  // Lines for people. With --json, nothing.
  absl::Status Say(const std::vector<std::string>& lines) const;

  // With --json, `reply`; otherwise `lines`.
  absl::Status Show(const google::protobuf::Message& reply,
                    const std::vector<std::string>& lines) const;

  // One line that is already safe for a terminal.
  static absl::Status Emit(std::string_view line);

 private:
  bool json_;
};

// Flushes stdout, prints any failure as `error:` and `next:`, and returns the exit status.
int Conclude(absl::Status outcome, bool interrupted);

}  // namespace coldshard::cli
