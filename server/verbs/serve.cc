#include "client/call.h"
#include "client/cli/context.h"
#include "server/log.h"
#include "server/service.h"
#include "server/verbs/find_config.h"
#include "server/verbs/verbs.h"

namespace coldshard {
namespace {

struct ServeArguments {
  std::string role = "all";
  ServeOptions options;
};

absl::Status Serve(cli::Context& context, const ServeArguments& arguments) {
  ServeOptions options = arguments.options;
  if (arguments.role != "all") {
    options.role = arguments.role == "storage" ? Role::kStorage : Role::kCoordinator;
  }
  if (!context.flags().server.empty()) {
    return Error(Reason::kBadRequest, "--server names a service to call, not where to listen",
                 "set `listen` under [service], or COLDSHARD_SERVICE_LISTEN");
  }
  ASSIGN_OR_RETURN(
      const Config config,
      FindConfig(context.flags().config,
                 options.role == Role::kAll ? BuiltInChat::kCreate : BuiltInChat::kIfPresent));
  SetLogLevel(config.service.log_level);
  ASSIGN_OR_RETURN(const std::unique_ptr<Service> service, Service::Serve(config, options));
  WaitForStop(context.stop());
  return absl::OkStatus();
}

}  // namespace

cli::Verb ServeVerb() {
  auto arguments = std::make_shared<ServeArguments>();
  return {"serve",
          "Run the service; with no config, on a built-in chat schema",
          {{.usage = "--role ROLE",
            .target = &arguments->role,
            .help = "all (the default), coordinator or storage",
            .choices = {"all", "coordinator", "storage"}},
           {"--node NAME", &arguments->options.node, "With --role storage: which of [[nodes]]"},
           {"--insecure", &arguments->options.insecure,
            "Allow TCP, where anyone who can connect is an admin"}},
          [arguments](cli::Context& context) { return Serve(context, *arguments); }};
}

}  // namespace coldshard
