#include "server/auth/gate.h"

#include <fmt/core.h>
#include <grpcpp/impl/service_type.h>

#include <atomic>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "server/auth/current_call.h"
#include "server/auth/rpc_metrics.h"
#include "server/auth/stand_in.h"
#include "server/log.h"
#include "server/rpc/handler.h"

namespace coldshard {
namespace {

absl::Status Stopping() {
  return Error(Reason::kBusy, "the service is stopping",
               "call again: work that was begun goes on from where it stopped");
}

std::string NetworkAddress(const grpc::ServerContext& context) {
  return IsOverNetwork(context) ? context.peer() : "";
}

absl::StatusOr<std::string> ReasonGiven(const PendingCall& call) {
  std::string reason = TextIn(*call.request, "reason");
  for (const char* name : {kWhyMetadata, kWhyBinaryMetadata}) {
    const auto found = call.context.client_metadata().find(name);
    if (reason.empty() && found != call.context.client_metadata().end()) {
      reason.assign(found->second.data(), found->second.size());
    }
  }
  RETURN_IF_ERROR(CheckWhy(reason));
  return reason;
}

class PolicyGate final : public Gate {
 public:
  PolicyGate(Options options, std::vector<Api> apis) : options_(std::move(options)) {
    for (Api& api : apis) {
      stand_ins_.push_back(MakeStandIn(api.name, std::move(api.service),
                                       [this](const PendingCall& call) { Serve(call); }));
    }
  }

  void Register(grpc::ServerBuilder& builder) override {
    PrepareForStandIns(builder);
    for (const std::unique_ptr<grpc::Service>& stand_in : stand_ins_) {
      builder.RegisterService(stand_in.get());
    }
  }

  void Close() override { closing_.request_stop(); }
  void CloseToPeers() override { closed_to_peers_ = true; }

  bool WaitUntilIdle(absl::Duration patience) override {
    const absl::MutexLock lock(&mutex_);
    return mutex_.AwaitWithTimeout(absl::Condition(this, &PolicyGate::Idle), patience);
  }

  std::shared_ptr<prometheus::Collectable> metrics() const override {
    return metrics_.collectable();
  }

 private:
  bool Idle() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return running_ == 0; }

  void CountRunning(int change) {
    const absl::MutexLock lock(&mutex_);
    running_ += change;
  }

  void Serve(const PendingCall& call) {
    CountRunning(+1);
    const absl::Time start = absl::Now();
    const AdmittedCall admitted{
        IdentifyCaller(call.context, options_.identities, options_.insecure), closing_.get_token()};
    RecordOutcome record_outcome;
    const grpc::Status verdict = Handle(&call.context, [&] {
      if (call.request != nullptr) {
        ASSIGN_OR_RETURN(record_outcome, Admit(call, admitted.caller));
      }
      return absl::OkStatus();
    });
    const auto conclude = [&](grpc::Status status) {
      if (status.error_code() == grpc::StatusCode::CANCELLED && closing_.stop_requested()) {
        status = Handle(&call.context, Stopping);
      }
      const auto code = static_cast<absl::StatusCode>(status.error_code());
      if (record_outcome) {
        record_outcome(absl::StatusCodeToString(code));
      }
      metrics_.Count("coldshard.v1." + call.service, call.method, code, absl::Now() - start);
      return status;
    };
    const ScopedCall scope(admitted);
    call.finish({verdict, conclude});
    CountRunning(-1);
  }

  absl::StatusOr<RecordOutcome> Admit(const PendingCall& call, const Caller& caller) const {
    const absl::StatusOr<Rule> rule =
        Authorize(caller, FindRule(call.service, call.method), options_.directory, *call.request);
    // Not in the journal, which anyone with a certificate could then fill.
    if (absl::IsPermissionDenied(rule.status())) {
      Log(LogLevel::kWarning, "refused",
          {{"caller", caller.name},
           {"address", NetworkAddress(call.context)},
           {"method", fmt::format("/coldshard.v1.{}/{}", call.service, call.method)},
           {"error", MessageOf(rule.status())}});
    }
    RETURN_IF_ERROR(rule.status());
    if (rule->role == AccessRole::kPeer ? closed_to_peers_.load() : closing_.stop_requested()) {
      return Stopping();
    }
    if (!rule->recorded) {
      return RecordOutcome();
    }
    ASSIGN_OR_RETURN(std::string reason, ReasonGiven(call));
    return options_.record({caller.name, NetworkAddress(call.context), call.method,
                            SubjectOf(*rule, options_.directory, *call.request), std::move(reason),
                            *call.request});
  }

  const Options options_;
  std::vector<std::unique_ptr<grpc::Service>> stand_ins_;
  RpcMetrics metrics_;
  std::stop_source closing_;
  std::atomic<bool> closed_to_peers_ = false;
  absl::Mutex mutex_;
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

std::unique_ptr<Gate> Gate::Make(Options options, std::vector<Api> apis) {
  return std::make_unique<PolicyGate>(std::move(options), std::move(apis));
}

}  // namespace coldshard
