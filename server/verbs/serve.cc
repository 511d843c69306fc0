#include "client/call.h"
#include "client/cli/context.h"
#include "client/cli/interrupts.h"
#include "server/config/settings.h"
#include "server/log.h"
#include "server/service.h"
#include "server/verbs/find_config.h"
#include "server/verbs/verbs.h"

namespace coldshard {
namespace {

struct ServeArguments {
  std::string role = "all";
  std::string listen;
  ServeOptions options;
};

absl::Status Serve(cli::Context& context, const ServeArguments& arguments) {
  ServeOptions options = arguments.options;
  if (arguments.role != "all") {
    options.role = arguments.role == "storage" ? Role::kStorage : Role::kCoordinator;
  }
  if (!context.flags().server.empty()) {
    return Error(Reason::kBadRequest, "--server names a service to call, not where to listen",
                 "pass --listen, or set `listen` under [service]");
  }
  if (const config::Setting listen{"listen", config::Address{&options.listen}};
      !config::Assign(listen, arguments.listen, std::filesystem::current_path())) {
    return Error(Reason::kBadRequest, "--listen takes " + config::Expected(listen));
  }
  ASSIGN_OR_RETURN(
      const Config config,
      FindConfig(context.flags().config,
                 options.role == Role::kAll ? BuiltInChat::kCreate : BuiltInChat::kIfPresent));
  SetLogLevel(config.service.log_level);
  cli::AllowMoreTimeToStop(config.service.shutdown_delay + config.service.shutdown_timeout);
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
           {"--listen ADDRESS", &arguments->listen, "Listen here, whatever the config says"},
           {"--insecure", &arguments->options.insecure,
            "Allow TCP without TLS, where anyone who can connect is an admin"}},
          [arguments](cli::Context& context) { return Serve(context, *arguments); }};
}

}  // namespace coldshard
