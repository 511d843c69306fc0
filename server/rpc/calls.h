// Calling the storage API.
#pragma once

#include <grpcpp/client_context.h>

#include "base/status.h"
#include "client/wire.h"
#include "server/rpc/remote_store.h"

namespace coldshard {

template <typename Request, typename Reply>
using UnaryMethod = grpc::Status (v1::StorageService::Stub::*)(grpc::ClientContext*, const Request&,
                                                               Reply*);

// Fills in the request's `store`, and makes the call.
template <typename Request, typename Reply>
absl::StatusOr<Reply> CallStore(grpc::ClientContext& context, const StoreEndpoint& endpoint,
                                UnaryMethod<Request, Reply> method, const Binding& binding,
                                Request& request) {
  endpoint.Address(binding, *request.mutable_store());
  Reply reply;
  RETURN_IF_ERROR(FromGrpc((*endpoint.stub.*method)(&context, request, &reply), context));
  return reply;
}

// The same, for any other of the node's services.
template <typename Stub, typename Request, typename Reply>
absl::StatusOr<Reply> CallNode(const StoreEndpoint& endpoint,
                               grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                            Reply*),
                               const Binding& binding, Request& request) {
  endpoint.Address(binding, *request.mutable_store());
  Stub stub(endpoint.channel);
  grpc::ClientContext context;
  Reply reply;
  RETURN_IF_ERROR(FromGrpc((stub.*method)(&context, request, &reply), context));
  return reply;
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
