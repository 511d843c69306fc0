#include "server/rpc/remote_store.h"

#include <grpcpp/client_context.h>

#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/rpc/calls.h"
#include "server/rpc/convert.h"

namespace coldshard {
namespace {

using Stub = v1::StorageService::Stub;
using RootStub = v1::RootService::Stub;

class RemoteStore final : public Root {
 public:
  explicit RemoteStore(StoreEndpoint endpoint)
      : endpoint_(std::move(endpoint)), stub_(endpoint_.channel) {}

  const StoreName& name() const override { return endpoint_.name; }

  absl::StatusOr<StoreInfo> Describe(const Binding& binding) override {
    auto reply = CallStore(endpoint_, &Stub::Describe, binding);
    if (absl::IsUnavailable(reply.status()) && Is(reply.status(), Reason::kUnknown)) {
      // A channel answers from its last failure until it next reconnects, so the node may be back.
      grpc::ClientContext context;
      context.set_wait_for_ready(true);
      context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Milliseconds(300)));
      v1::StorageServiceDescribeRequest request;
      auto again = CallStore(context, endpoint_, &Stub::Describe, binding, request);
      if (!absl::IsDeadlineExceeded(again.status())) {
        reply = std::move(again);
      }
    }
    RETURN_IF_ERROR(reply.status());
    return FromProto(reply->description());
  }

  absl::StatusOr<StoreInfo> Claim(const std::string& journal_id) override {
    ASSIGN_OR_RETURN(const auto reply,
                     CallStore(endpoint_, &Stub::Claim, {.journal_id = journal_id}));
    return FromProto(reply.description());
  }

  absl::StatusOr<BatchResult> Inspect(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Inspect, batch, progress);
  }
  absl::StatusOr<BatchResult> Prepare(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Prepare, batch, progress);
  }
  absl::StatusOr<BatchResult> Copy(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Copy, batch, progress);
  }
  absl::StatusOr<BatchResult> Hash(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Hash, batch, progress);
  }
  absl::StatusOr<BatchResult> Seal(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Seal, batch, progress);
  }
  absl::StatusOr<BatchResult> Finalize(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Finalize, batch, progress);
  }
  absl::StatusOr<BatchResult> Activate(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Activate, batch, progress);
  }
  absl::StatusOr<BatchResult> Purge(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Purge, batch, progress);
  }
  absl::StatusOr<BatchResult> Abandon(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Abandon, batch, progress);
  }
  absl::StatusOr<BatchResult> Verify(const Batch& batch, const Progress& progress) override {
    return RunStep(&Stub::Verify, batch, progress);
  }

  absl::Status Fetch(const std::vector<Wanted>& wanted, const PieceSink& sink) override {
    v1::StorageServiceFetchRequest request;
    endpoint_.Address({}, *request.mutable_store());
    for (const Wanted& each : wanted) {
      ToProto(each, *request.add_ranges());
    }
    grpc::ClientContext context;
    return ReadStream(context, *stub_.Fetch(&context, request), [&](auto& reply) {
      for (v1::ChunkPiece& piece : *reply.mutable_pieces()) {
        RETURN_IF_ERROR(piece.range() < wanted.size()
                            ? sink(FromProto(piece))
                            : Error(Reason::kInternal, "a store sent an unwanted chunk"));
      }
      return absl::OkStatus();
    });
  }

  absl::StatusOr<SessionKey> Resolve(const Binding& binding, const SessionKey& key) override {
    v1::RootServiceResolveRequest request;
    request.set_key(key.bytes());
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RootStub::Resolve, binding, request));
    return SessionKey(reply.key());
  }

  absl::StatusOr<SurveyPage> Survey(const Binding& binding, const SurveyRequest& survey) override {
    v1::RootServiceSurveyRequest request;
    request.set_finished_by_ms(survey.finished_by_ms);
    request.set_after(survey.after.bytes());
    request.set_limit(survey.limit);
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RootStub::Survey, binding, request));
    SurveyPage page{.next = SessionKey(reply.next())};
    for (const v1::SweepCandidate& candidate : reply.candidates()) {
      page.candidates.push_back(FromProto(candidate));
    }
    return page;
  }

  absl::StatusOr<Candidate> Weigh(const Binding& binding, const SessionKey& key,
                                  std::optional<int64_t> finished_by_ms) override {
    v1::RootServiceWeighRequest request;
    request.set_key(key.bytes());
    if (finished_by_ms) {
      request.set_finished_by_ms(*finished_by_ms);
    }
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RootStub::Weigh, binding, request));
    return FromProto(reply.candidate());
  }

  absl::StatusOr<AuditPage> Audit(const Binding& binding, Generation after,
                                  int64_t limit) override {
    v1::RootServiceAuditRequest request;
    request.set_after_generation(Raw(after));
    request.set_limit(limit);
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RootStub::Audit, binding, request));
    AuditPage page{.next = Generation{reply.next_generation()}};
    for (const std::string& key : reply.keys()) {
      page.to_restore.emplace_back(key);
    }
    return page;
  }

  absl::StatusOr<Checkup> Check(const Binding& binding) override {
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RootStub::Check, binding));
    Checkup checkup{.bytes_per_row = reply.bytes_per_row()};
    for (const v1::Finding& finding : reply.findings()) {
      checkup.findings.push_back(FromProto(finding));
    }
    return checkup;
  }

  absl::Status Tidy(const Binding& binding) override {
    return CallStore(endpoint_, &RootStub::Tidy, binding).status();
  }

  absl::StatusOr<Compaction> Compact(const Binding& binding, bool dry_run) override {
    v1::RootServiceCompactRequest request;
    request.set_dry_run(dry_run);
    ASSIGN_OR_RETURN(const auto reply, CallStore(endpoint_, &RootStub::Compact, binding, request));
    return Compaction{FromProto(reply.before()), absl::Milliseconds(reply.forecast_pause_ms()),
                      reply.spare_disk_needed_bytes(), FromProto(reply.after())};
  }

  absl::Status Detach(const Binding& binding) override {
    return CallStore(endpoint_, &RootStub::Detach, binding).status();
  }

 private:
  template <typename Request, typename Reply>
  absl::StatusOr<BatchResult> RunStep(std::unique_ptr<grpc::ClientReader<Reply>> (Stub::*method)(
                                          grpc::ClientContext*, const Request&),
                                      const Batch& batch, const Progress& progress) {
    RETURN_IF_ERROR(progress(0, 0));
    Request request;
    FillStep(batch, *request.mutable_step());
    BatchResult result;
    grpc::ClientContext context;
    RETURN_IF_ERROR(
        ReadStream(context, *(stub_.*method)(&context, request), [&](const Reply& message) {
          const v1::StepReply& reply = message.reply();
          result = FromProto(reply);
          const absl::Status go_on = progress(reply.rows(), reply.bytes());
          return result.outcomes.empty() ? go_on : absl::OkStatus();  // What is done is done.
        }));
    return result;
  }

  void FillStep(const Batch& batch, v1::StepRequest& step) const {
    endpoint_.Address(batch.binding, *step.mutable_store());
    for (const Move& move : batch.moves) {
      ToProto(move, *step.add_moves());
    }
    step.set_is_target(batch.side == Side::kTarget);
    step.set_peer_shard(batch.peer == nullptr ? "" : batch.peer->name().shard);
  }

  const StoreEndpoint endpoint_;
  Stub stub_;  // For the streams.
};

}  // namespace

void StoreEndpoint::Address(const Binding& binding, v1::StoreRef& out) const {
  out.set_project(name.project);
  out.set_shard(name.shard);
  out.set_definition(definition);
  for (const auto& [shard, node] : added_shards->nodes()) {
    (*out.mutable_added_shards())[shard] = node;
  }
  if (const auto values = name.shard.empty() ? throttles->values() : std::nullopt) {
    out.mutable_throttles()->mutable_values()->insert(values->begin(), values->end());
  }
  ToProto(binding, out);
}

std::shared_ptr<Root> MakeRemoteStore(StoreEndpoint endpoint) {
  return std::make_shared<RemoteStore>(std::move(endpoint));
}

}  // namespace coldshard
