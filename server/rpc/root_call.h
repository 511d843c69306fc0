// Passing a caller's request on to its project's root.
#pragma once

#include <grpcpp/server_context.h>

#include "server/rpc/calls.h"
#include "server/rpc/projects.h"

namespace coldshard {

// Calls `method` with the caller's deadline and cancellation. If the root is in this process, calls
// instead what would answer it: `answer(StorageNode&, const Request&, Reply&)`.
template <typename Request, typename Reply, typename Answer>
absl::StatusOr<Reply> CallRoot(const grpc::ServerContext& caller, const ServedProject& served,
                               UnaryMethod<v1::RootService::Stub, Request, Reply> method,
                               const Answer& answer, Request& request) {
  ASSIGN_OR_RETURN(const Binding binding, served.project->binding());
  if (served.root.here == nullptr) {
    return CallStore(*grpc::ClientContext::FromServerContext(caller), served.root, method, binding,
                     request);
  }
  served.root.Address(binding, *request.mutable_store());
  Reply reply;
  RETURN_IF_ERROR(answer(*served.root.here, request, reply));
  return reply;
}

}  // namespace coldshard
