#include "base/text.h"
#include "coldshard/v1/rescue.grpc.pb.h"
#include "server/rescue/backup.h"
#include "server/rescue/recover.h"
#include "server/rpc/handler.h"
#include "server/rpc/jobs.h"
#include "server/rpc/remote_rescue.h"
#include "server/rpc/services.h"
#include "server/rpc/storage_node.h"

namespace coldshard {
namespace {

void FillRecovery(const RecoverReport& report, v1::Recovery& out) {
  out.set_archived_sessions(report.archived_sessions);
  out.set_archived_rows(report.archived_rows);
  out.set_interrupted_sessions(report.interrupted_sessions);
  out.set_released_sessions(report.released_sessions);
  out.set_lost_sessions(report.lost_sessions);
  out.set_lost_rows(report.lost_rows);
  out.set_unclaimed_copies(report.unclaimed_copies);
  for (const std::string& shard : report.found_shards) {
    out.add_found_shards(shard);
  }
}

class RescueService final : public v1::RescueService::Service {
 public:
  RescueService(Projects& projects, StorageNode& node) : projects_(projects), node_(node) {}

  grpc::Status Backup(grpc::ServerContext* context, const v1::BackupRequest* /*request*/,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    return Handle(context, [&] {
      RETURN_IF_ERROR(projects_.Refresh());
      std::vector<Grounds> all;
      for (const std::shared_ptr<Project>& project : projects_.All()) {
        ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(project->name()));
        all.push_back(GroundsOf(served, projects_.topology()));
      }
      Job job(ListenTo(context));
      const auto send = [&](const std::string& path, std::string_view bytes,
                            const std::string& sha256) {
        RETURN_IF_ERROR(job.CheckCancelled());
        v1::BackupResponse piece;
        piece.set_path(path);
        piece.set_data(std::string(bytes));
        piece.set_sha256(Hex(sha256));
        return Send(writer, piece);
      };
      return BackUp(projects_.context().journal, all, node_.NewScratchPath(),
                    {[&](const auto& path, auto bytes) { return send(path, bytes, ""); },
                     [&](const auto& path, const auto& sha256) { return send(path, "", sha256); }});
    });
  }

  grpc::Status Recover(grpc::ServerContext* context, const v1::RecoverRequest* request,
                       grpc::ServerWriter<v1::RecoverResponse>* writer) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      const RecoverRequest wanted{request->dry_run(),
                                  {request->lost_shards().begin(), request->lost_shards().end()},
                                  request->accept_loss(),
                                  request->discard_unclaimed()};
      return StreamJob(context, writer, [&](Job& job, v1::RecoverResponse& last) {
        ASSIGN_OR_RETURN(const RecoverReport report,
                         coldshard::Recover(GroundsOf(served, projects_.topology()), job, wanted));
        v1::Recovery& out = *last.mutable_recovery();
        out.set_project(served.project->name());
        FillRecovery(report, out);
        for (const std::string& project : report.projects_on_disk) {
          if (!projects_.Find(project).ok()) {
            out.add_unknown_projects(project);
          }
        }
        return absl::OkStatus();
      });
    });
  }

 private:
  Projects& projects_;
  StorageNode& node_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRescueService(Projects& projects, StorageNode& node) {
  return std::make_unique<RescueService>(projects, node);
}

}  // namespace coldshard
