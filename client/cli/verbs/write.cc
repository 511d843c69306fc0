#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/json.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct WriteArguments {
  std::vector<std::string> key;
  std::string request_id;
};

// Far more than the JSON of the largest write that the service takes.
constexpr size_t kMaxInputBytes = 128 << 20;

// Polls, because an interrupt does not end a blocked read().
absl::StatusOr<std::string> ReadStdin(const std::stop_token& stop) {
  std::string input;
  std::array<char, 1 << 16> buffer{};
  pollfd readable = {.fd = STDIN_FILENO, .events = POLLIN};
  while (!stop.stop_requested()) {
    if (poll(&readable, 1, /*timeout=*/100) <= 0) {
      continue;
    }
    const ssize_t size = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size < 0) {
      return Error(Reason::kBadRequest, "cannot read stdin", "pipe the mutations in");
    }
    if (size == 0) {
      return input;
    }
    input.append(buffer.data(), size);
    if (input.size() > kMaxInputBytes) {
      return Error(Reason::kLimitExceeded, "stdin is too large for one write", "split it up");
    }
  }
  return absl::CancelledError();
}

absl::StatusOr<std::vector<v1::Mutation>> ParseMutations(const std::string& input) {
  std::vector<v1::Mutation> mutations;
  int64_t number = 0;
  for (const std::string& line : SplitLines(input)) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) {
      continue;
    }
    absl::StatusOr<v1::Mutation> mutation = MutationFromJson(line);
    if (!mutation.ok()) {
      return Annotate(mutation.status(), fmt::format("line {} of stdin", number));
    }
    mutations.push_back(*std::move(mutation));
  }
  if (mutations.empty()) {
    return Error(Reason::kBadRequest, "stdin holds no mutations", "coldshard write --help");
  }
  return mutations;
}

absl::Status Write(Context& context, const WriteArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string input, ReadStdin(context.stop()));
  ASSIGN_OR_RETURN(std::vector<v1::Mutation> mutations, ParseMutations(input));
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  const std::string id = arguments.request_id.empty() ? RandomId() : arguments.request_id;
  const auto outcome = client.Write(KeyOf(arguments.key), std::move(mutations), id);
  if (absl::IsCancelled(outcome.status()) || IsUnreachable(outcome.status())) {
    return Error(
        Reason::kUnknown,
        "the write got no answer, and may have been applied: " + MessageOf(outcome.status()),
        fmt::format("repeat it with --request-id {}, which applies it at most once", id));
  }
  ASSIGN_OR_RETURN(const v1::WriteResponse reply, outcome);
  const std::string rows = FormatCount(reply.changed_rows(), "row");
  return context.console().Show(
      reply, {reply.replayed() ? fmt::format("Already applied: this request changed {}.", rows)
                               : fmt::format("Changed {}.", rows)});
}

}  // namespace

Verb WriteVerb() {
  auto arguments = std::make_shared<WriteArguments>();
  return {"write",
          "Apply the mutations on stdin, all or none; one a line:\n"
          R"({"op":"insert|upsert|update|delete","table":..,"values":{..},"where":{..}})",
          {KeyOption(arguments->key),
           {"--request-id ID", &arguments->request_id, "A repeat with this id applies once"}},
          [arguments](Context& context) { return Write(context, *arguments); }};
}

}  // namespace coldshard::cli
