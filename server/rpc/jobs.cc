#include "server/rpc/jobs.h"

#include "absl/time/clock.h"
#include "server/rpc/admin_replies.h"

namespace coldshard {

absl::Status StreamUpdates(grpc::ServerContext* context, absl::FunctionRef<absl::Status(Job&)> body,
                           absl::FunctionRef<void(const v1::Update&)> send) {
  const absl::Time start = absl::Now();
  Job::Listener listener = ListenTo(context);
  listener.on_progress = [&](const Tally& tally) {
    v1::Update update;
    ToProto(tally, *update.mutable_progress());
    send(update);
  };
  listener.on_session = [&](const SessionKey& key, int64_t rows, const absl::Status& status) {
    v1::Update update;
    ToProto(key, rows, status, *update.mutable_session());
    send(update);
  };
  Job job(listener);
  RETURN_IF_ERROR(body(job));
  v1::Update update;
  ToProto(job.tally(), *update.mutable_summary());
  update.mutable_summary()->set_elapsed_ms(absl::ToInt64Milliseconds(absl::Now() - start));
  send(update);
  return absl::OkStatus();
}

}  // namespace coldshard
