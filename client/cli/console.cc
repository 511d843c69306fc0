#include "client/cli/console.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/status.h"
#include "base/text.h"
#include "client/cli/format.h"
#include "client/cli/json.h"

namespace coldshard::cli {
namespace {

absl::Status StdoutFailure() {
  if (errno == EPIPE) {
    return absl::CancelledError();
  }
  return Error(Reason::kIoError,
               fmt::format("cannot write the results: {}", std::generic_category().message(errno)));
}

absl::Status Flush() { return std::fflush(stdout) == 0 ? absl::OkStatus() : StdoutFailure(); }

}  // namespace

absl::Status Console::Say(const std::vector<std::string>& lines) const {
  if (!json_) {
    for (const std::string& line : lines) {
      RETURN_IF_ERROR(Emit(Printable(line)));
    }
  }
  return Flush();
}

absl::Status Console::Show(const google::protobuf::Message& reply,
                           const std::vector<std::string>& lines) const {
  if (json_) {
    RETURN_IF_ERROR(Emit(ToJson(reply)));
  }
  return Say(lines);
}

absl::Status Console::Emit(std::string_view line) {
  const bool written = std::fwrite(line.data(), 1, line.size(), stdout) == line.size() &&
                       std::fputc('\n', stdout) != EOF;
  return written ? absl::OkStatus() : StdoutFailure();
}

int Conclude(absl::Status outcome, bool interrupted) {
  outcome.Update(Flush());
  if (outcome.ok()) {
    return 0;
  }
  if (interrupted && absl::IsCancelled(outcome)) {
    outcome = Error(Reason::kUnknown, "interrupted", "run the same command again to finish");
  }
  if (outcome != absl::CancelledError()) {
    for (const std::string& line : SplitLines("error: " + MessageOf(outcome))) {
      std::fputs((Printable(line) + '\n').c_str(), stderr);
    }
  }
  return absl::IsInvalidArgument(outcome) ? 2 : 1;
}

}  // namespace coldshard::cli
