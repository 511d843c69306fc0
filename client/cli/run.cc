#include "client/cli/run.h"

#include "client/cli/context.h"

namespace coldshard::cli {

absl::Status RunCommand(const std::vector<std::string>& words, const std::vector<Verb>& verbs,
                        const Connector& connect, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Command command, ParseCommandLine(words, verbs));
  if (!command.run) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckWhy(command.flags.reason));
  Context context(command.flags, connect, stop);
  absl::Status outcome = command.run(context);
  if (IsUnreachable(outcome)) {
    return Error(
        Reason::kUnknown, "cannot reach the service: " + MessageOf(outcome),
        command.flags.server.empty() || IsUnixAddress(command.flags.server)
            ? "check that `coldshard serve` is running there, then run the command again"
            : "check that `coldshard serve` is running there, that its certificate names "
              "that host, and that --tls-certificate, --tls-key and --tls-ca are of its CA");
  }
  return outcome;
}

}  // namespace coldshard::cli
