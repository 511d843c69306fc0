#include "server/service.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/time/clock.h"
#include "base/text.h"
#include "server/data_dir.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/node_metrics.h"
#include "server/project_metrics.h"
#include "server/rpc/projects.h"
#include "server/rpc/services.h"
#include "server/rpc/storage_node.h"
#include "server/search/search_metrics.h"
#include "server/search/services.h"
#include "storage/journal/projects.h"

namespace coldshard {
namespace {

constexpr int kMaxRequestBytes = 16 * kMiB;
// A caller's largest request, passed on with what names its store.
constexpr int kMaxStorageRequestBytes = 2 * kMaxRequestBytes;

std::string ProcessName() { return fmt::format("{}:{}", HostName(), getpid()); }

absl::Status CheckExposure(const std::string& address, const ServeOptions& options) {
  if (address.starts_with("unix:") || options.insecure) {
    return absl::OkStatus();
  }
  return Error(Reason::kBadConfig,
               fmt::format("anyone who can reach {} could read and delete every session",
                           Printable(address)),
               "listen on a unix: socket, or pass --insecure if the network is trusted");
}

absl::Status CheckRole(const Config& config, const ServeOptions& options) {
  const bool known =
      std::ranges::find(config.nodes, options.node, &NodeConfig::name) != config.nodes.end();
  if (options.role == Role::kStorage ? !known : !options.node.empty()) {
    return Error(Reason::kBadConfig, "--role storage goes with --node NAME",
                 "name one of the config's [[nodes]]");
  }
  const bool has_own_stores =
      std::ranges::find(config.shards, "", &ShardConfig::node) != config.shards.end() ||
      std::ranges::find(config.projects, "", &ProjectConfig::node) != config.projects.end();
  if (options.role == Role::kCoordinator && has_own_stores) {
    return Error(Reason::kBadConfig,
                 "with --role coordinator, every project and shard needs a `node`",
                 "give each one, or leave --role out");
  }
  return absl::OkStatus();
}

// The services of another process.
class Elsewhere final : public Service {
 public:
  explicit Elsewhere(std::unique_ptr<DataDir> data_dir)
      : data_dir_(std::move(data_dir)),
        channel_(grpc::CreateCustomChannel(
            data_dir_->socket_address(), grpc::InsecureChannelCredentials(), ChannelSettings())) {}

  bool Answers() const {
    return channel_->WaitForConnected(absl::ToChronoTime(absl::Now() + absl::Milliseconds(250)));
  }

  std::shared_ptr<grpc::Channel> channel() const override { return channel_; }

 private:
  const std::unique_ptr<DataDir> data_dir_;
  const std::shared_ptr<grpc::Channel> channel_;
};

// Its stores have a server of their own, which only this process reaches, so that they go on
// answering while the public one winds its calls down.
class Here final : public Service {
 public:
  Here(const Config& config, std::unique_ptr<DataDir> data_dir, const std::string& node)
      : data_dir_(std::move(data_dir)),
        node_name_(node),
        topology_(config, config.service.listen.empty()
                              ? "unix:" + data_dir_->socket_path().native()
                              : config.service.listen),
        node_(std::make_unique<StorageNode>(
            topology_, node, std::bind_front(&NodeMetrics::CountLockHold, node_metrics_))) {}

  Here(const Here&) = delete;
  Here& operator=(const Here&) = delete;

  ~Here() override {
    if (projects_ != nullptr) {
      projects_->StopSweeping();
    }
    if (public_ != nullptr) {
      public_->Stop(patience_);
    }
    metrics_.reset();
    public_.reset();
    projects_.reset();
    private_.reset();
    node_.reset();
    context_.reset();
    const bool unused = journal_ == nullptr || journal_->Get(IsUnused).value_or(false);
    journal_.reset();
    if (unused && node_name_.empty()) {
      data_dir_->RemoveIfNew();
    }
  }

  absl::Status StartStorage() {
    std::vector<std::unique_ptr<grpc::Service>> services;
    services.push_back(MakeStorageService(*node_));
    services.push_back(MakeSearchStorageService(*node_));
    services.push_back(MakeStoreUpkeepService(*node_));
    ASSIGN_OR_RETURN(private_, Listener::Start({}, std::move(services), kMaxStorageRequestBytes));
    topology_.SetLocalNode(node_name_, private_->channel());
    return absl::OkStatus();
  }

  absl::Status StartCoordinator() {
    ASSIGN_OR_RETURN(journal_, JournalDb::Open(data_dir_->journal_path(), absl::Now));
    context_ = std::make_unique<Context>(*journal_, ProcessName(), topology_.config().moves);
    // We hold the data directory's lock, so whoever had a lease in this journal has died.
    RETURN_IF_ERROR(context_->migrations.ReleaseEveryLease());
    ASSIGN_OR_RETURN(projects_, Projects::Load(*context_, topology_));
    project_metrics_ = std::make_shared<ProjectMetrics>([this] { return projects_->All(); });
    context_->on_attempt = std::bind_front(&ProjectMetrics::CountAttempt, project_metrics_);
    search_metrics_ = std::make_shared<SearchMetrics>(*projects_);
    return absl::OkStatus();
  }

  // A service should not start on a config that does not fit its roots.
  absl::Status CheckProjects() {
    for (const ProjectConfig& config : topology_.config().projects) {
      ASSIGN_OR_RETURN(const ServedProject served, projects_->Find(config.spec.name));
      if (const absl::Status status = served.project->Describe("").status();
          Is(status, Reason::kBadConfig)) {
        return status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status StartMetrics() {
    const std::string& address = topology_.config().service.metrics_listen;
    if (address.empty()) {
      return absl::OkStatus();
    }
    auto metrics = Metrics::Serve(address);
    // Two services on one machine both start, as long as nobody has asked for that very port.
    if (!metrics.ok() && address == ServiceOptions().metrics_listen) {
      Log(LogLevel::kWarning, "no_metrics", {{"error", MessageOf(metrics.status())}});
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(metrics_, std::move(metrics));
    metrics_->Include(node_metrics_);
    metrics_->Include(project_metrics_);
    metrics_->Include(search_metrics_);
    return absl::OkStatus();
  }

  // `patience` is how long calls may go on once this is being destroyed.
  absl::Status Listen(std::vector<std::string> addresses, absl::Duration patience) {
    patience_ = patience;
    std::vector<std::unique_ptr<grpc::Service>> services;
    if (projects_ != nullptr) {
      addresses.push_back(data_dir_->socket_address());
      services.push_back(MakeFeedService(*projects_));
      services.push_back(MakeAdminService(*projects_));
      services.push_back(MakeUpkeepService(*projects_));
      services.push_back(MakeSessionService(*projects_));
      services.push_back(MakeSearchService(*projects_, *search_metrics_));
    }
    if (!topology_.config().nodes.empty()) {
      services.push_back(MakeStorageService(*node_));
      services.push_back(MakeSearchStorageService(*node_));
      services.push_back(MakeStoreUpkeepService(*node_));
    }
    ASSIGN_OR_RETURN(public_, Listener::Start(addresses, std::move(services),
                                              projects_ == nullptr ? kMaxStorageRequestBytes
                                                                   : kMaxRequestBytes));
    return absl::OkStatus();
  }

  void StartSweeping() { projects_->StartSweeping(); }

  std::shared_ptr<grpc::Channel> channel() const override { return public_->channel(); }

 private:
  const std::unique_ptr<DataDir> data_dir_;
  const std::string node_name_;
  Topology topology_;
  const std::shared_ptr<NodeMetrics> node_metrics_ = std::make_shared<NodeMetrics>();
  std::unique_ptr<StorageNode> node_;
  std::unique_ptr<Listener> private_;
  std::unique_ptr<JournalDb> journal_;
  std::unique_ptr<Context> context_;
  std::unique_ptr<Projects> projects_;
  std::shared_ptr<ProjectMetrics> project_metrics_;
  std::shared_ptr<SearchMetrics> search_metrics_;
  std::unique_ptr<Metrics> metrics_;
  std::unique_ptr<Listener> public_;
  absl::Duration patience_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Serve(const Config& config,
                                                        const ServeOptions& options) {
  RETURN_IF_ERROR(CheckRole(config, options));
  const bool storage_only = options.role == Role::kStorage;
  const std::string address =
      storage_only ? std::ranges::find(config.nodes, options.node, &NodeConfig::name)->address
                   : config.service.listen;
  std::vector<std::string> addresses;
  if (!address.empty()) {
    RETURN_IF_ERROR(CheckExposure(address, options));
    addresses.push_back(address);
  }
  ASSIGN_OR_RETURN(std::unique_ptr<DataDir> data_dir, DataDir::Open(config.data_dir));
  ASSIGN_OR_RETURN(const bool locked, data_dir->TryLock(options.node));
  if (!locked) {
    return Error(
        Reason::kAlreadyExists,
        fmt::format("another coldshard process is using {}", Printable(config.data_dir.native())),
        "stop it, or wait until it has finished");
  }
  const std::string socket = "unix:" + data_dir->socket_path().native();
  std::erase(addresses, socket);
  auto service = std::make_unique<Here>(config, std::move(data_dir), options.node);
  RETURN_IF_ERROR(service->StartStorage());
  if (!storage_only) {
    RETURN_IF_ERROR(service->StartCoordinator());
    RETURN_IF_ERROR(service->CheckProjects());
    RETURN_IF_ERROR(service->StartMetrics());
  }
  RETURN_IF_ERROR(service->Listen(addresses, absl::Seconds(1)));
  if (!storage_only) {
    service->StartSweeping();
  }
  Log(LogLevel::kInfo, "serving",
      {{"address", address.empty() ? socket : address}, {"node", options.node}});
  return service;
}

absl::StatusOr<std::unique_ptr<Service>> Service::ForCommand(const Config& config) {
  // Whoever has the lock is starting, serving or stopping; or else is stuck.
  for (const absl::Time deadline = absl::Now() + absl::Minutes(1); absl::Now() < deadline;) {
    ASSIGN_OR_RETURN(std::unique_ptr<DataDir> data_dir, DataDir::Open(config.data_dir));
    ASSIGN_OR_RETURN(const bool locked, data_dir->TryLock(""));
    if (locked) {
      auto service = std::make_unique<Here>(config, std::move(data_dir), "");
      RETURN_IF_ERROR(service->StartStorage());
      RETURN_IF_ERROR(service->StartCoordinator());
      // Another command may have joined us, and is owed its answer however long that takes.
      RETURN_IF_ERROR(service->Listen({}, absl::Hours(24)));
      return service;
    }
    if (auto service = std::make_unique<Elsewhere>(std::move(data_dir)); service->Answers()) {
      return service;
    }
  }
  return Error(Reason::kBusy,
               fmt::format("another coldshard process has {}, and does not answer",
                           Printable(config.data_dir.native())),
               "stop it, or wait until it has finished");
}

}  // namespace coldshard
