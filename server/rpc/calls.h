// Calling the storage API.
#pragma once

#include <grpcpp/client_context.h>

#include <type_traits>

#include "base/status.h"
#include "client/wire.h"
#include "server/rpc/remote_store.h"

namespace coldshard {

template <typename Stub, typename Request, typename Reply>
using UnaryMethod = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Reply*);

// Fills in the request's `store`, and makes the call to any of the node's services.
template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> CallStore(grpc::ClientContext& context, const StoreEndpoint& endpoint,
                                UnaryMethod<Stub, Request, Reply> method, const Binding& binding,
                                Request& request) {
  endpoint.Address(binding, *request.mutable_store());
  Stub stub(endpoint.channel);
  Reply reply;
  RETURN_IF_ERROR(FromGrpc((stub.*method)(&context, request, &reply), context));
  return reply;
}

// The same, with no deadline.
template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> CallStore(const StoreEndpoint& endpoint,
                                UnaryMethod<Stub, Request, Reply> method, const Binding& binding,
                                std::type_identity_t<Request> request = {}) {
  grpc::ClientContext context;
  return CallStore(context, endpoint, method, binding, request);
}

// Gives each message to `take`. If that fails, cancels the call and returns its failure.
template <typename Reply, typename Take>
absl::Status ReadStream(grpc::ClientContext& context, grpc::ClientReader<Reply>& stream,
                        const Take& take) {
  absl::Status status;
  for (Reply reply; status.ok() && stream.Read(&reply);) {
    status = take(reply);
  }
  if (!status.ok()) {
    context.TryCancel();
  }
  status.Update(FromGrpc(stream.Finish(), context));
  return status;
}

}  // namespace coldshard
