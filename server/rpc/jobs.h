// Serving a long call, which streams its progress and ends with a summary.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include "absl/functional/function_ref.h"
#include "coldshard/v1/admin.pb.h"
#include "server/auth/current_call.h"
#include "server/coordinator/job.h"

namespace coldshard {

inline Job::Listener ListenTo(grpc::ServerContext* context) {
  return {.cancelled = [context, stopping = CurrentCall().stopping] {
    return context->IsCancelled() || stopping.stop_requested();
  }};
}

absl::Status StreamUpdates(grpc::ServerContext* context, absl::FunctionRef<absl::Status(Job&)> body,
                           absl::FunctionRef<void(const v1::Update&)> send);

// `body(Job&, Response& last)` may add to the message that carries the summary.
template <typename Response, typename Body>
absl::Status StreamJob(grpc::ServerContext* context, grpc::ServerWriter<Response>* writer,
                       const Body& body) {
  Response last;
  return StreamUpdates(
      context, [&](Job& job) { return body(job, last); },
      [&](const v1::Update& update) {
        Response response = update.has_summary() ? last : Response();
        *response.mutable_update() = update;
        writer->Write(response);  // If the caller has gone, the job finds out by itself.
      });
}

}  // namespace coldshard
