#include "server/service.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/time/clock.h"
#include "base/text.h"
#include "server/apis.h"
#include "server/auth/certificates.h"
#include "server/coordinator/seat.h"
#include "server/data_dir.h"
#include "server/exposure.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/monitor.h"
#include "server/node_metrics.h"
#include "server/ops/audit_log.h"
#include "server/ops/throttles.h"
#include "server/project_metrics.h"
#include "server/readiness.h"
#include "server/rpc/projects.h"
#include "server/rpc/storage_node.h"
#include "server/search/search_metrics.h"
#include "storage/journal/home.h"
#include "storage/journal/projects.h"

namespace coldshard {
namespace {

constexpr int kMaxRequestBytes = 16 * kMiB;
// A caller's largest request, passed on with what names its store.
constexpr int kMaxStorageRequestBytes = 2 * kMaxRequestBytes;

// Where storage nodes reach the stores that are in the coordinator's process.
std::string CoordinatorAddress(const Config& config, const DataDir& data_dir) {
  if (!config.service.advertise.empty()) {
    return config.service.advertise;
  }
  return config.service.listen.empty() ? "unix:" + data_dir.socket_path().native()
                                       : config.service.listen;
}

// Null if the config has none.
absl::StatusOr<std::unique_ptr<Certificates>> CertificatesOf(const Config& config) {
  return config.tls.enabled() ? Certificates::Watch(config.tls) : std::unique_ptr<Certificates>();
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
  Here(const Config& config, std::unique_ptr<DataDir> data_dir, const std::string& node,
       std::unique_ptr<Certificates> certificates)
      : data_dir_(std::move(data_dir)),
        node_name_(node),
        certificates_(std::move(certificates)),
        topology_(config, CoordinatorAddress(config, *data_dir_),
                  certificates_ == nullptr ? nullptr : certificates_->ForChannels()),
        node_(std::make_unique<StorageNode>(
            topology_, node, std::bind_front(&NodeMetrics::CountLockHold, node_metrics_))) {}

  Here(const Here&) = delete;
  Here& operator=(const Here&) = delete;

  ~Here() override {
    if (serving_) {
      Drain();
    } else if (public_ != nullptr) {
      projects_->StopSweeping();
      // Another command may have joined us, and is owed its answer however long that takes.
      public_->Stop(absl::Hours(24));
    }
    monitor_.reset();
    public_.reset();
    gate_.reset();
    throttles_.reset();
    seat_.reset();
    projects_.reset();
    private_.reset();
    node_.reset();
    context_.reset();
    const bool unused =
        journal_ == nullptr || (!journal_->shared() && journal_->Get(IsUnused).value_or(false));
    journal_.reset();
    if (unused && node_name_.empty()) {
      data_dir_->RemoveIfNew();
    }
  }

  void StartStorage() {
    private_ = Listener::StartPrivate(StorageApis(*node_), kMaxStorageRequestBytes);
    topology_.SetLocalNode(node_name_, *node_, private_->channel());
  }

  absl::Status StartCoordinator() {
    const Config& config = topology_.config();
    ASSIGN_OR_RETURN(journal_, OpenJournal(data_dir_->journal_path(), config.journal));
    context_ = std::make_unique<Context>(*journal_, Seat::OwnerName(*journal_, config.data_dir),
                                         config.moves);
    ASSIGN_OR_RETURN(projects_, Projects::Load(*context_, topology_));
    ASSIGN_OR_RETURN(throttles_, Throttles::Follow(*projects_));
    ASSIGN_OR_RETURN(seat_, Seat::Take(*context_, config.data_dir, HasOwnStores(config),
                                       [&projects = *projects_] { return projects.Refresh(); }));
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

  absl::Status StartMonitor() {
    const std::string& address = topology_.config().service.metrics_listen;
    if (address.empty()) {
      return absl::OkStatus();
    }
    auto monitor = Monitor::Start(address, [this] { return readiness_.Get(); });
    // Two services on one machine both start, as long as nobody has asked for that very port.
    if (!monitor.ok() && address == ServiceOptions().metrics_listen) {
      Log(LogLevel::kWarning, "no_metrics", {{"error", MessageOf(monitor.status())}});
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(monitor_, std::move(monitor));
    return absl::OkStatus();
  }

  absl::Status Listen(std::vector<std::string> addresses, bool insecure) {
    Gate::Options access{topology_.config().identities, insecure};
    std::vector<Api> apis;
    if (projects_ != nullptr) {
      addresses.push_back(data_dir_->socket_address());
      apis = CoordinatorApis(*projects_, *node_, *search_metrics_, *throttles_);
      access.record = AuditLogIn(*journal_, topology_.config().service.audit_retention);
      access.directory = DirectoryOf(*projects_);
    }
    if (!topology_.config().nodes.empty()) {
      std::ranges::move(StorageApis(*node_), std::back_inserter(apis));
    }
    gate_ = Gate::Make(std::move(access), std::move(apis));
    if (monitor_ != nullptr) {
      ExposeMetrics();
    }
    ASSIGN_OR_RETURN(
        public_,
        Listener::Start(addresses, certificates_ == nullptr ? nullptr : certificates_->ForServer(),
                        *gate_, projects_ == nullptr ? kMaxStorageRequestBytes : kMaxRequestBytes));
    return absl::OkStatus();
  }

  // Makes this a service that works by itself, and not one command's.
  void StartServing() {
    serving_ = true;
    if (projects_ != nullptr) {
      projects_->StartSweeping();
    }
    // A store that is down does not count: it costs only its own sessions, on any coordinator.
    readiness_.Watch(
        [this] {
          return journal_ == nullptr || journal_->Get(IsUnused).ok()
                     ? absl::OkStatus()
                     : absl::UnavailableError("the journal does not answer");
        },
        [this](bool ready) { public_->SetServing(ready); });
  }

  std::shared_ptr<grpc::Channel> channel() const override { return public_->channel(); }

 private:
  void ExposeMetrics() {
    monitor_->Include(node_metrics_);
    monitor_->Include(gate_->metrics());
    if (certificates_ != nullptr) {
      monitor_->Include(certificates_->metrics());
    }
    if (projects_ != nullptr) {
      monitor_->Include(project_metrics_);
      monitor_->Include(search_metrics_);
    }
  }

  void Drain() {
    const ServiceOptions& options = topology_.config().service;
    readiness_.Stop();
    absl::SleepFor(options.shutdown_delay);
    gate_->Close();
    if (projects_ != nullptr) {
      projects_->StopSweeping();
    }
    gate_->CloseToPeers();
    const bool idle = gate_->WaitUntilIdle(options.shutdown_timeout);
    // Time for the last replies to leave. A watcher of our health would wait for ever.
    public_->Stop(idle ? absl::Seconds(1) : absl::ZeroDuration());
    Log(idle ? LogLevel::kInfo : LogLevel::kWarning, idle ? "drained" : "calls_cancelled");
  }

  const std::unique_ptr<DataDir> data_dir_;
  const std::string node_name_;
  const std::unique_ptr<Certificates> certificates_;
  Topology topology_;
  const std::shared_ptr<NodeMetrics> node_metrics_ = std::make_shared<NodeMetrics>();
  std::unique_ptr<StorageNode> node_;
  std::unique_ptr<Listener> private_;
  std::unique_ptr<JournalDb> journal_;
  std::unique_ptr<Context> context_;
  std::unique_ptr<Projects> projects_;
  std::unique_ptr<Throttles> throttles_;
  std::unique_ptr<Seat> seat_;
  std::shared_ptr<ProjectMetrics> project_metrics_;
  std::shared_ptr<SearchMetrics> search_metrics_;
  Readiness readiness_;
  std::unique_ptr<Monitor> monitor_;
  std::unique_ptr<Gate> gate_;
  std::unique_ptr<Listener> public_;
  bool serving_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Serve(const Config& config,
                                                        const ServeOptions& options) {
  ASSIGN_OR_RETURN(const std::string address, AddressToServe(config, options));
  ASSIGN_OR_RETURN(std::unique_ptr<Certificates> certificates, CertificatesOf(config));
  ASSIGN_OR_RETURN(std::unique_ptr<DataDir> data_dir, DataDir::Open(config.data_dir));
  ASSIGN_OR_RETURN(const bool locked, data_dir->TryLock(options.node));
  if (!locked) {
    return Error(
        Reason::kAlreadyExists,
        fmt::format("another coldshard process is using {}", Printable(config.data_dir.native())),
        "stop it, or wait until it has finished");
  }
  const std::string socket = "unix:" + data_dir->socket_path().native();
  std::vector<std::string> addresses;
  if (!address.empty() && address != socket) {
    addresses.push_back(address);
  }
  auto service =
      std::make_unique<Here>(config, std::move(data_dir), options.node, std::move(certificates));
  // First, so that a slow start is seen to be alive.
  RETURN_IF_ERROR(service->StartMonitor());
  service->StartStorage();
  if (options.role != Role::kStorage) {
    RETURN_IF_ERROR(service->StartCoordinator());
    RETURN_IF_ERROR(service->CheckProjects());
  }
  RETURN_IF_ERROR(service->Listen(addresses, options.insecure));
  service->StartServing();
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
      // With no node to call, a certificate that has expired should not stop a command.
      std::unique_ptr<Certificates> certificates;
      if (!config.nodes.empty()) {
        ASSIGN_OR_RETURN(certificates, CertificatesOf(config));
      }
      auto service =
          std::make_unique<Here>(config, std::move(data_dir), "", std::move(certificates));
      service->StartStorage();
      RETURN_IF_ERROR(service->StartCoordinator());
      RETURN_IF_ERROR(service->Listen({}, /*insecure=*/false));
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
