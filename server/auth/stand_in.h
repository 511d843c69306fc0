// Puts code of ours between gRPC and a service's handlers.
//
// gRPC's interceptors cannot refuse a call, and its authorization hooks do not see the request,
// which is where the project is. So a stand-in is registered in the service's place. It is built
// from the same parts of gRPC as generated code is, and this is the only file that uses them.
#pragma once

#include <grpcpp/server_builder.h>

#include <functional>
#include <memory>
#include <string>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace coldshard {

struct Decision {
  // Unless it is OK, the call ends with this and its handler does not run.
  grpc::Status verdict;
  // Sees the call's status just before it is sent, and may replace it.
  std::function<grpc::Status(const grpc::Status&)> conclude;
};

struct PendingCall {
  const std::string& service;  // Within coldshard.v1.
  const std::string& method;
  grpc::ServerContext& context;
  // Null if it could not be parsed; the call then fails whatever is decided. Gone after `finish`.
  google::protobuf::Message* request;
  // Call once. Returns when the call has ended.
  std::function<void(const Decision&)> finish;
};

// `real` is the synchronous implementation of `service`, whose RPCs each take one request. `serve`
// gets each of its calls, on the thread that then runs the handler.
std::unique_ptr<grpc::Service> MakeStandIn(const std::string& service,
                                           std::unique_ptr<grpc::Service> real,
                                           const std::function<void(const PendingCall&)>& serve);

// Call once on a server that has stand-ins.
void PrepareForStandIns(grpc::ServerBuilder& builder);

}  // namespace coldshard
