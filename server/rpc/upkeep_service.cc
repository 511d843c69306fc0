#include <fmt/core.h>

#include <algorithm>

#include "coldshard/v1/upkeep.grpc.pb.h"
#include "server/rpc/admin_replies.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/jobs.h"
#include "server/rpc/projects.h"
#include "server/rpc/remote_rescue.h"
#include "server/rpc/services.h"
#include "server/upkeep/collect.h"
#include "server/upkeep/erase.h"
#include "server/upkeep/rebalance.h"
#include "server/upkeep/scrub.h"
#include "server/upkeep/shards.h"

namespace coldshard {
namespace {

void FillCollection(const CollectReport& report, v1::Collection& out) {
  out.set_rechecked_sessions(report.rechecked_sessions);
  out.set_queued_orphans(report.queued_orphans);
  out.set_deleted_sessions(report.deleted_sessions);
  out.set_expired_sessions(report.expired_sessions);
  out.set_collected_copies(report.copies.collected_copies);
  out.set_collected_bytes(report.copies.collected_bytes);
  out.set_waiting_copies(report.copies.waiting_copies);
  out.set_waiting_bytes(report.copies.waiting_bytes);
  out.set_kept_copies(report.copies.kept_copies);
}

class UpkeepService final : public v1::UpkeepService::Service {
 public:
  explicit UpkeepService(Projects& projects) : projects_(projects) {}

  grpc::Status Collect(grpc::ServerContext* context, const v1::CollectRequest* request,
                       grpc::ServerWriter<v1::CollectResponse>* writer) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      return StreamJob(context, writer, [&](Job& job, v1::CollectResponse& last) {
        ASSIGN_OR_RETURN(
            const CollectReport report,
            coldshard::Collect(estate, job, {request->dry_run(), request->accept_orphans()}));
        FillCollection(report, *last.mutable_collection());
        last.mutable_collection()->set_failed_sessions(job.tally().failed_sessions);
        return absl::OkStatus();
      });
    });
  }

  grpc::Status Erase(grpc::ServerContext* context, const v1::EraseRequest* request,
                     v1::EraseResponse* response) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      Job job(ListenTo(context));
      ASSIGN_OR_RETURN(const Erasure erased,
                       coldshard::Erase(estate, job, FromProto(request->key())));
      response->set_root_rows(erased.root_rows);
      response->set_copies(erased.copies);
      return absl::OkStatus();
    });
  }

  grpc::Status Scrub(grpc::ServerContext* context, const v1::ScrubRequest* request,
                     grpc::ServerWriter<v1::ScrubResponse>* writer) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      return StreamJob(context, writer, [&](Job& job, v1::ScrubResponse&) {
        return coldshard::Scrub(*estate.project, job, /*only_if_due=*/false);
      });
    });
  }

  grpc::Status ListShards(grpc::ServerContext* context, const v1::ListShardsRequest* request,
                          v1::ListShardsResponse* response) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      ASSIGN_OR_RETURN(const ProjectReport report, ReportOn(*estate.project));
      for (const auto& [name, shard] : report.shards) {
        v1::Shard& out = *response->add_shards();
        ToProto(name, shard, *out.mutable_status());
        out.set_node(NodeOf(*estate.project, name).value_or(""));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status AddShard(grpc::ServerContext* context, const v1::AddShardRequest* request,
                        v1::AddShardResponse* /*response*/) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      const std::string& shard = request->shard();
      const Topology& topology = projects_.topology();
      RETURN_IF_ERROR(topology.CheckShard(shard, request->node()));
      const std::string node = NodeOf(*estate.project, shard).value_or(request->node());
      if (!request->node().empty() && node != request->node()) {
        return Error(Reason::kAlreadyExists, fmt::format("shard {} is on another node", shard),
                     "choose another name");
      }
      RETURN_IF_ERROR(projects_.RequireNode(node));
      const bool listed =
          std::ranges::count(topology.config().shards, shard, &ShardConfig::name) > 0;
      return coldshard::AddShard(*estate.project, shard,
                                 listed ? std::nullopt : std::optional(node));
    });
  }

  grpc::Status DrainShard(grpc::ServerContext* context, const v1::DrainShardRequest* request,
                          grpc::ServerWriter<v1::DrainShardResponse>* writer) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      return StreamJob(context, writer, [&](Job& job, v1::DrainShardResponse&) {
        return coldshard::DrainShard(*estate.project, job, request->shard());
      });
    });
  }

  grpc::Status RemoveShard(grpc::ServerContext* context, const v1::RemoveShardRequest* request,
                           v1::RemoveShardResponse* /*response*/) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      return coldshard::RemoveShard(served.estate, GroundsOf(served, projects_.topology()),
                                    request->shard(), request->force());
    });
  }

  grpc::Status Rebalance(grpc::ServerContext* context, const v1::RebalanceRequest* request,
                         grpc::ServerWriter<v1::RebalanceResponse>* writer) override {
    return OnEstate(context, request->project(), [&](const Estate& estate) {
      return StreamJob(context, writer, [&](Job& job, v1::RebalanceResponse& last) {
        ASSIGN_OR_RETURN(const Transfers transfers,
                         coldshard::Rebalance(*estate.project, job, request->dry_run()));
        for (const auto& [route, totals] : transfers) {
          v1::Transfer& out = *last.add_transfers();
          out.set_source_shard(route.first);
          out.set_target_shard(route.second);
          out.set_sessions(totals.sessions);
          out.set_stored_bytes(totals.stats.stored_bytes);
        }
        return absl::OkStatus();
      });
    });
  }

 private:
  grpc::Status OnEstate(grpc::ServerContext* context, const std::string& project,
                        absl::FunctionRef<absl::Status(const Estate&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(project));
      return body(served.estate);
    });
  }

  absl::StatusOr<std::string> NodeOf(const Project& project, const std::string& shard) {
    return projects_.topology().NodeOf({.spec = {.name = project.name()}}, shard);
  }

  Projects& projects_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeUpkeepService(Projects& projects) {
  return std::make_unique<UpkeepService>(projects);
}

}  // namespace coldshard
