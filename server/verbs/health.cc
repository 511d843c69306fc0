#include "client/cli/context.h"
#include "server/monitor.h"
#include "server/verbs/find_config.h"
#include "server/verbs/verbs.h"

namespace coldshard {
namespace {

struct HealthArguments {
  bool live = false;
  std::string address;
};

absl::StatusOr<std::string> MonitorAddress(const cli::GlobalFlags& flags) {
  ASSIGN_OR_RETURN(const Config config, FindConfig(flags.config, BuiltInChat::kIfPresent));
  if (config.service.metrics_listen.empty()) {
    return Error(Reason::kBadConfig, "this config turns the probes off",
                 "set `metrics_listen` under [service]");
  }
  return config.service.metrics_listen;
}

absl::Status Health(cli::Context& context, HealthArguments arguments) {
  if (!context.flags().server.empty()) {
    return Error(Reason::kBadRequest, "--server names the API, and the probes have their own port",
                 "pass --address with the service's `metrics_listen`");
  }
  if (arguments.address.empty()) {
    ASSIGN_OR_RETURN(arguments.address, MonitorAddress(context.flags()));
  }
  RETURN_IF_ERROR(
      Probe(arguments.address, arguments.live ? "/livez" : "/readyz", absl::Seconds(5)));
  const std::string state = arguments.live ? "live" : "ready";
  return cli::Console::Emit(context.flags().json ? R"({"status":")" + state + R"("})" : state);
}

}  // namespace

cli::Verb HealthVerb() {
  auto arguments = std::make_shared<HealthArguments>();
  return {"health",
          "Exit 0 if the running service is ready; needs no certificate",
          {{"--live", &arguments->live, "Ask only whether it is running"},
           {"--address HOST:PORT", &arguments->address,
            "Its probes (default: the config's service.metrics_listen)"}},
          [arguments](cli::Context& context) { return Health(context, *arguments); }};
}

}  // namespace coldshard
