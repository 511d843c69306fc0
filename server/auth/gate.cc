#include "server/auth/gate.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/server_interceptor.h>

#include <atomic>
#include <cstdlib>
#include <list>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "server/auth/current_call.h"
#include "server/auth/rpc_metrics.h"
#include "server/log.h"
#include "server/rpc/handler.h"

namespace coldshard {
namespace {

using grpc::internal::MethodHandler;

// One RPC of an API.
struct Method {
  std::string service;  // With its package.
  std::string name;
  std::string path;  // As gRPC routes it.
  const Rule* rule;
  MethodHandler* handler;
};

using Serve = std::function<void(const Method&, const MethodHandler::HandlerParameter&)>;

class StandInHandler final : public MethodHandler {
 public:
  StandInHandler(const Method& method, Serve serve) : method_(method), serve_(std::move(serve)) {}

  void* Deserialize(grpc_call* call, grpc_byte_buffer* bytes, grpc::Status* status,
                    void** data) override {
    return method_.handler->Deserialize(call, bytes, status, data);
  }

  void RunHandler(const HandlerParameter& call) override { serve_(method_, call); }

 private:
  const Method& method_;
  const Serve serve_;
};

// Has the methods of an API, built as generated code builds them, and gives their calls to `serve`.
class StandIn final : public grpc::Service {
 public:
  StandIn(Api api, const Serve& serve) : real_(std::move(api.service)) {
    const std::string service = "coldshard.v1." + api.name;
    const google::protobuf::ServiceDescriptor* descriptor =
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(service);
    for (int i = 0; i < descriptor->method_count(); ++i) {
      const google::protobuf::MethodDescriptor& rpc = *descriptor->method(i);
      if (rpc.client_streaming()) {
        std::abort();  // Its handler would start before there was a request to judge.
      }
      const std::string name(rpc.name());
      const Method& method = rpcs_.emplace_back(
          Method{service, name, fmt::format("/{}/{}", service, name), FindRule(api.name, name),
                 std::invoke(&StandIn::GetHandler, *real_, i)});
      AddMethod(new grpc::internal::RpcServiceMethod(
          method.path.c_str(),
          rpc.server_streaming() ? grpc::internal::RpcMethod::SERVER_STREAMING
                                 : grpc::internal::RpcMethod::NORMAL_RPC,
          new StandInHandler(method, serve)));
    }
  }

 private:
  const std::unique_ptr<grpc::Service> real_;
  std::list<Method> rpcs_;
};

// A handler sends its own status, so only an interceptor sees it. That runs on the handler's
// thread, where this says whom to tell.
struct Ending {
  grpc::ServerContextBase* context = nullptr;
  std::function<grpc::Status(const grpc::Status&)> conclude;
};
thread_local Ending ending;

class StatusWatcher final : public grpc::experimental::Interceptor {
 public:
  explicit StatusWatcher(grpc::ServerContextBase* context) : context_(context) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            grpc::experimental::InterceptionHookPoints::PRE_SEND_STATUS) &&
        ending.context == context_) {
      batch->ModifySendStatus(ending.conclude(batch->GetSendStatus()));
    }
    batch->Proceed();
  }

 private:
  grpc::ServerContextBase* const context_;
};

class StatusWatchers final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    return new StatusWatcher(call->server_context());
  }
};

absl::Status Stopping() {
  return Error(Reason::kBusy, "the service is stopping",
               "call again: work that was begun goes on from where it stopped");
}

class PolicyGate final : public Gate {
 public:
  PolicyGate(Options options, std::vector<Api> apis) : options_(std::move(options)) {
    for (Api& api : apis) {
      stand_ins_.emplace_back(std::move(api), std::bind_front(&PolicyGate::Run, this));
    }
  }

  void Register(grpc::ServerBuilder& builder) override {
    for (StandIn& stand_in : stand_ins_) {
      builder.RegisterService(&stand_in);
    }
    std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> watchers;
    watchers.push_back(std::make_unique<StatusWatchers>());
    builder.experimental().SetInterceptorCreators(std::move(watchers));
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

  absl::Status Admit(const Method& method, const Caller& caller,
                     google::protobuf::Message& request) const {
    if (method.rule == nullptr) {
      return AccessDenied(fmt::format("the access policy has no rule for {}", method.path),
                          "report this as a bug");
    }
    RETURN_IF_ERROR(Authorize(caller, RuleFor(*method.rule, request), options_.directory, request));
    const bool closed = method.rule->role == AccessRole::kPeer ? closed_to_peers_.load()
                                                               : closing_.stop_requested();
    return closed ? Stopping() : absl::OkStatus();
  }

  void Run(const Method& method, const MethodHandler::HandlerParameter& call) {
    CountRunning(+1);
    const absl::Time start = absl::Now();
    auto* const context = static_cast<grpc::ServerContext*>(call.server_context);
    auto* const request = static_cast<google::protobuf::Message*>(call.request);
    const AdmittedCall admitted{IdentifyCaller(*context, options_.identities, options_.insecure),
                                closing_.get_token()};
    // A request that could not be parsed has failed already.
    grpc::Status verdict = call.status;
    if (verdict.ok()) {
      verdict = Handle(context, [&] { return Admit(method, admitted.caller, *request); });
      if (!verdict.ok()) {
        std::destroy_at(request);  // Its handler does so only when it runs.
      }
    }
    if (verdict.error_code() == grpc::StatusCode::PERMISSION_DENIED) {
      Log(LogLevel::kWarning, "refused",
          {{"caller", admitted.caller.name},
           {"address", context->peer()},
           {"method", method.path},
           {"error", verdict.error_message()}});
    }
    ending = {
        context, [&](grpc::Status status) {
          if (status.error_code() == grpc::StatusCode::CANCELLED && closing_.stop_requested()) {
            status = Handle(context, Stopping);
          }
          metrics_.Count(method.service, method.name,
                         static_cast<absl::StatusCode>(status.error_code()), absl::Now() - start);
          return status;
        }};
    const ScopedCall scope(admitted);
    // Given a failure, it sends that and runs none of our code.
    method.handler->RunHandler({call.call, context, verdict.ok() ? request : nullptr, verdict,
                                call.internal_data, call.call_requester});
    ending = {};
    CountRunning(-1);
  }

  const Options options_;
  std::list<StandIn> stand_ins_;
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
