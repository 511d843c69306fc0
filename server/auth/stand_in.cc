#include "server/auth/stand_in.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <cstdlib>
#include <utility>
#include <vector>

namespace coldshard {
namespace {

using grpc::internal::MethodHandler;

// A handler sends its own status, so only an interceptor sees it. That runs on the handler's
// thread, where this says whom to tell.
struct Ending {
  grpc::ServerContextBase* context = nullptr;
  const Decision* decision = nullptr;
};
thread_local Ending ending;

class StatusWatcher final : public grpc::experimental::Interceptor {
 public:
  explicit StatusWatcher(grpc::ServerContextBase* context) : context_(context) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            grpc::experimental::InterceptionHookPoints::PRE_SEND_STATUS) &&
        ending.context == context_) {
      batch->ModifySendStatus(ending.decision->conclude(batch->GetSendStatus()));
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

class StandInHandler final : public MethodHandler {
 public:
  StandInHandler(std::string service, std::string method, MethodHandler& real,
                 std::function<void(const PendingCall&)> serve)
      : service_(std::move(service)),
        method_(std::move(method)),
        path_(fmt::format("/coldshard.v1.{}/{}", service_, method_)),
        real_(real),
        serve_(std::move(serve)) {}

  const char* path() const { return path_.c_str(); }

  void* Deserialize(grpc_call* call, grpc_byte_buffer* bytes, grpc::Status* status,
                    void** data) override {
    return real_.Deserialize(call, bytes, status, data);
  }

  void RunHandler(const HandlerParameter& call) override {
    auto* const request =
        call.status.ok() ? static_cast<google::protobuf::Message*>(call.request) : nullptr;
    serve_({service_, method_, *static_cast<grpc::ServerContext*>(call.server_context), request,
            [&](const Decision& decision) {
              const grpc::Status& status = call.status.ok() ? decision.verdict : call.status;
              if (request != nullptr && !status.ok()) {
                std::destroy_at(request);  // The real handler does so only once it has used it.
              }
              ending = {call.server_context, &decision};
              // Given a failure, it sends that and runs none of the service's code.
              real_.RunHandler({call.call, call.server_context, status.ok() ? request : nullptr,
                                status, call.internal_data, call.call_requester});
              ending = {};
            }});
  }

 private:
  const std::string service_;
  const std::string method_;
  const std::string path_;
  MethodHandler& real_;
  const std::function<void(const PendingCall&)> serve_;
};

class StandIn final : public grpc::Service {
 public:
  StandIn(const std::string& service, std::unique_ptr<grpc::Service> real,
          const std::function<void(const PendingCall&)>& serve)
      : real_(std::move(real)) {
    const google::protobuf::ServiceDescriptor* descriptor =
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName("coldshard.v1." +
                                                                              service);
    for (int i = 0; i < descriptor->method_count(); ++i) {
      const google::protobuf::MethodDescriptor& rpc = *descriptor->method(i);
      if (rpc.client_streaming()) {
        std::abort();  // Its handler would start before there was a request to judge.
      }
      // Generated code numbers its handlers in the order of the .proto.
      auto* const handler = new StandInHandler(
          service, std::string(rpc.name()), *std::invoke(&StandIn::GetHandler, *real_, i), serve);
      AddMethod(new grpc::internal::RpcServiceMethod(
          handler->path(),
          rpc.server_streaming() ? grpc::internal::RpcMethod::SERVER_STREAMING
                                 : grpc::internal::RpcMethod::NORMAL_RPC,
          handler));
    }
  }

 private:
  const std::unique_ptr<grpc::Service> real_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeStandIn(const std::string& service,
                                           std::unique_ptr<grpc::Service> real,
                                           const std::function<void(const PendingCall&)>& serve) {
  return std::make_unique<StandIn>(service, std::move(real), serve);
}

void PrepareForStandIns(grpc::ServerBuilder& builder) {
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> watchers;
  watchers.push_back(std::make_unique<StatusWatchers>());
  builder.experimental().SetInterceptorCreators(std::move(watchers));
}

}  // namespace coldshard
