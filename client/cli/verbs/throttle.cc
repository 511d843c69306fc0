#include <fmt/core.h>

#include "base/text.h"
#include "client/cli/context.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/operations.grpc.pb.h"

namespace coldshard::cli {
namespace {

struct ThrottleArguments {
  std::vector<std::string> words;
  bool all = false;
};

template <typename Method, typename Request>
absl::Status CallAndShowThrottles(Context& context, Method method, const Request& request) {
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(method, request));
  for (const v1::Throttle& throttle : reply.throttles()) {
    RETURN_IF_ERROR(context.console().Show(
        throttle,
        {fmt::format(
            "{:<26}{}{}", throttle.name(), throttle.value(),
            throttle.overridden() ? "  (the config has " + throttle.configured() + ")" : "")}));
  }
  return absl::OkStatus();
}

absl::Status ListThrottles(Context& context) {
  return CallAndShowThrottles(context, &v1::OperationsService::Stub::ListThrottles,
                              context.NewRequest<v1::ListThrottlesRequest>());
}

absl::Status SetThrottles(Context& context, const ThrottleArguments& arguments) {
  auto request = context.NewRequest<v1::SetThrottlesRequest>();
  for (const std::string& given : arguments.words) {
    const std::string word = Printable(given);
    const size_t mark = word.find('=');
    if (mark == std::string::npos) {
      return Error(Reason::kBadRequest, fmt::format("`{}` is not NAME=VALUE", word),
                   "write such as sweep.row_budget=50000");
    }
    (*request.mutable_values())[word.substr(0, mark)] = word.substr(mark + 1);
  }
  return CallAndShowThrottles(context, &v1::OperationsService::Stub::SetThrottles, request);
}

absl::Status ResetThrottles(Context& context, const ThrottleArguments& arguments) {
  if (arguments.all != arguments.words.empty()) {
    return Error(Reason::kBadRequest, "say which throttles to reset",
                 "give either their names or --all");
  }
  auto request = context.NewRequest<v1::SetThrottlesRequest>();
  request.set_reset_all(arguments.all);
  for (const std::string& name : arguments.words) {
    request.add_reset_names(Printable(name));
  }
  return CallAndShowThrottles(context, &v1::OperationsService::Stub::SetThrottles, request);
}

}  // namespace

Verb ThrottleVerb() {
  auto arguments = std::make_shared<ThrottleArguments>();
  return {.name = "throttle",
          .help = "Show or change a project's pace, without a restart",
          .subverbs = {
              {"list", "Show each throttle", {}, ListThrottles},
              {"set",
               "Override the config, on every coordinator and until reset",
               {{"SETTING", &arguments->words, "NAME=VALUE, such as storage.lock_time=5ms"}},
               [arguments](Context& context) { return SetThrottles(context, *arguments); }},
              {"reset",
               "Go back to the config",
               {{"[NAME]", &arguments->words, "As `coldshard throttle list` shows it"},
                {"--all", &arguments->all, "Every throttle"}},
               [arguments](Context& context) { return ResetThrottles(context, *arguments); }},
          }};
}

}  // namespace coldshard::cli
