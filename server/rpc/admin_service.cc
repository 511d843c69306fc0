#include <algorithm>

#include "absl/strings/ascii.h"
#include "coldshard/v1/admin.grpc.pb.h"
#include "server/auth/current_call.h"
#include "server/coordinator/forecast.h"
#include "server/coordinator/moves.h"
#include "server/coordinator/sweeper.h"
#include "server/coordinator/verify.h"
#include "server/rpc/admin_replies.h"
#include "server/rpc/convert.h"
#include "server/rpc/handler.h"
#include "server/rpc/index_status.h"
#include "server/rpc/jobs.h"
#include "server/rpc/projects.h"
#include "server/rpc/services.h"
#include "storage/codec/token.h"
#include "storage/journal/projects.h"

namespace coldshard {
namespace {

constexpr int kMostBlockedListed = 100;

absl::Status Check(Project& project, Job::Listener listener, v1::CheckResponse& response) {
  ASSIGN_OR_RETURN(const StoreInfo root, project.Describe(""));
  ToProto(root.space, *response.mutable_root());
  ASSIGN_OR_RETURN(const Binding binding, project.binding());
  ASSIGN_OR_RETURN(const Checkup checkup, project.root().Check(binding));
  for (const Finding& finding : checkup.findings) {
    ToProto(finding, *response.add_findings());
  }
  if (std::ranges::any_of(checkup.findings, &Finding::blocker)) {
    return absl::OkStatus();
  }
  listener.on_session = [&](const SessionKey& key, int64_t rows, const absl::Status& status) {
    if (!status.ok() && response.blocked_size() < kMostBlockedListed) {
      ToProto(key, rows, status, *response.add_blocked());
    }
  };
  Job job(std::move(listener));
  RETURN_IF_ERROR(ForecastAll(project, job));
  const Tally tally = job.tally();
  response.set_sessions(tally.sessions);
  response.set_rows(tally.moved.rows);
  response.set_blocked_sessions(tally.blocked_sessions);
  response.set_freed_bytes(
      std::min(tally.moved.rows * checkup.bytes_per_row, root.space.live_bytes));
  return absl::OkStatus();
}

class AdminService final : public v1::AdminService::Service {
 public:
  explicit AdminService(Projects& projects) : projects_(projects) {}

  grpc::Status Sweep(grpc::ServerContext* context, const v1::SweepRequest* request,
                     grpc::ServerWriter<v1::SweepResponse>* writer) override {
    return RunJob(context, request->project(), writer, [&](Project& project, Job& job) {
      if (request->dry_run()) {
        return DryRun(project, job, request->until_drained());
      }
      Sweeper sweeper(project);
      return request->until_drained() ? sweeper.Drain(job) : sweeper.Tick(job);
    });
  }

  grpc::Status Archive(grpc::ServerContext* context, const v1::ArchiveRequest* request,
                       grpc::ServerWriter<v1::ArchiveResponse>* writer) override {
    return RunJob(context, request->project(), writer, [&](Project& project, Job& job) {
      ASSIGN_OR_RETURN(const SessionKey key, project.Resolve(FromProto(request->key())));
      return coldshard::Archive(project, job, key, request->force());
    });
  }

  grpc::Status Restore(grpc::ServerContext* context, const v1::RestoreRequest* request,
                       grpc::ServerWriter<v1::RestoreResponse>* writer) override {
    return RunJob(context, request->project(), writer, [&](Project& project, Job& job) {
      ASSIGN_OR_RETURN(const ConflictPolicy on_conflict, FromProto(request->on_conflict()));
      if (request->all()) {
        return RestoreAll(project, job, on_conflict);
      }
      ASSIGN_OR_RETURN(const SessionKey key, project.Resolve(FromProto(request->key())));
      return coldshard::Restore(project, job, key, on_conflict);
    });
  }

  grpc::Status Rehome(grpc::ServerContext* context, const v1::RehomeRequest* request,
                      grpc::ServerWriter<v1::RehomeResponse>* writer) override {
    return RunJob(context, request->project(), writer, [&](Project& project, Job& job) {
      ASSIGN_OR_RETURN(const SessionKey key, project.Resolve(FromProto(request->key())));
      return coldshard::Rehome(project, job, key, request->shard());
    });
  }

  grpc::Status Verify(grpc::ServerContext* context, const v1::VerifyRequest* request,
                      grpc::ServerWriter<v1::VerifyResponse>* writer) override {
    return RunJob(context, request->project(), writer, VerifyArchive);
  }

  grpc::Status Abandon(grpc::ServerContext* context, const v1::AbandonRequest* request,
                       v1::AbandonResponse* response) override {
    return Handle(context, [&] {
      if (absl::StripAsciiWhitespace(request->reason()).empty()) {
        return Error(Reason::kBadRequest, "abandoning a migration needs a reason",
                     "add --reason TEXT");
      }
      const MigrationId id{request->migration_id()};
      ASSIGN_OR_RETURN(Migration migration, projects_.context().migrations.Get(id));
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(migration.project));
      Job job(ListenTo(context));
      ASSIGN_OR_RETURN(migration, coldshard::Abandon(*served.project, job, id, request->reason()));
      ToProto(migration, *response->mutable_migration());
      return absl::OkStatus();
    });
  }

  grpc::Status Freeze(grpc::ServerContext* context, const v1::FreezeRequest* request,
                      v1::FreezeResponse* /*response*/) override {
    return OnProject(context, request->project(), [&](Project& project) {
      return project.journal().Write(
          [&](JournalTxn& db) { return coldshard::Freeze(db, project.name(), request->reason()); });
    });
  }

  grpc::Status Unfreeze(grpc::ServerContext* context, const v1::UnfreezeRequest* request,
                        v1::UnfreezeResponse* /*response*/) override {
    return OnProject(context, request->project(), [&](Project& project) {
      return project.journal().Write(
          [&](JournalTxn& db) { return coldshard::Unfreeze(db, project.name()); });
    });
  }

  grpc::Status GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest* request,
                         v1::GetStatusResponse* response) override {
    return OnProject(context, request->project(), [&](Project& project) {
      ASSIGN_OR_RETURN(const ProjectReport report, ReportOn(project));
      if (Is(report.root.status(), Reason::kBadConfig)) {
        return report.root.status();
      }
      response->set_project(project.name());
      ToProto(report, *response);
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(project.name()));
      for (const auto& [name, shard] : report.shards) {
        if (shard.info.ok()) {
          *response->add_indexes() = IndexStatusOf(served, name);
        }
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ListMigrations(grpc::ServerContext* context,
                              const v1::ListMigrationsRequest* request,
                              v1::ListMigrationsResponse* response) override {
    return OnProject(context, request->project(), [&](Project& project) {
      const Tuple scope{Value::Text(project.name()),
                        Value::Integer(request->include_closed() ? 1 : 0)};
      ASSIGN_OR_RETURN(const int64_t size, PageSize(request->page_size()));
      ASSIGN_OR_RETURN(const Tuple position, OpenToken(scope, request->page_token(), 1));
      const MigrationId before{position.empty() ? INT64_MAX : position.values()[0].integer};
      ASSIGN_OR_RETURN(std::vector<Migration> page,
                       project.context().migrations.List(project.name(), request->include_closed(),
                                                         before, size + 1));
      if (std::ssize(page) > size) {
        page.pop_back();
        response->set_next_page_token(MakeToken(scope, {Value::Integer(Raw(page.back().id))}));
      }
      for (const Migration& migration : page) {
        ToProto(migration, *response->add_migrations());
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Check(grpc::ServerContext* context, const v1::CheckRequest* request,
                     v1::CheckResponse* response) override {
    return OnProject(context, request->project(), [&](Project& project) {
      return coldshard::Check(project, ListenTo(context), *response);
    });
  }

  grpc::Status Compact(grpc::ServerContext* context, const v1::CompactRequest* request,
                       v1::CompactResponse* response) override {
    return OnProject(context, request->project(), [&](Project& project) {
      RETURN_IF_ERROR(project.Describe("").status());
      ASSIGN_OR_RETURN(const Binding binding, project.binding());
      ASSIGN_OR_RETURN(const Compaction compaction,
                       project.root().Compact(binding, request->dry_run()));
      ToProto(compaction, *response);
      return absl::OkStatus();
    });
  }

  grpc::Status Detach(grpc::ServerContext* context, const v1::DetachRequest* request,
                      v1::DetachResponse* /*response*/) override {
    return OnProject(context, request->project(),
                     [&](Project& project) { return project.Detach(); });
  }

  grpc::Status AddProject(grpc::ServerContext* context, const v1::AddProjectRequest* request,
                          v1::AddProjectResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(*response->mutable_name(), projects_.Add(request->config_toml()));
      return absl::OkStatus();
    });
  }

  grpc::Status RemoveProject(grpc::ServerContext* context, const v1::RemoveProjectRequest* request,
                             v1::RemoveProjectResponse* /*response*/) override {
    return Handle(context, [&] { return projects_.Remove(request->project()); });
  }

  grpc::Status ListProjects(grpc::ServerContext* context,
                            const v1::ListProjectsRequest* /*request*/,
                            v1::ListProjectsResponse* response) override {
    return Handle(context, [&] {
      RETURN_IF_ERROR(projects_.Refresh());
      for (const std::shared_ptr<Project>& project : projects_.All()) {
        if (CurrentCall().caller.May(AccessRole::kReader, project->name())) {
          response->add_names(project->name());
        }
      }
      return absl::OkStatus();
    });
  }

 private:
  using JobBody = absl::FunctionRef<absl::Status(Project&, Job&)>;

  grpc::Status OnProject(grpc::ServerContext* context, const std::string& name,
                         absl::FunctionRef<absl::Status(Project&)> body) {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(name));
      return body(*served.project);
    });
  }

  template <typename Response>
  grpc::Status RunJob(grpc::ServerContext* context, const std::string& project,
                      grpc::ServerWriter<Response>* writer, JobBody body) {
    return OnProject(context, project, [&](Project& found) {
      return StreamJob(context, writer, [&](Job& job, Response&) { return body(found, job); });
    });
  }

  Projects& projects_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAdminService(Projects& projects) {
  return std::make_unique<AdminService>(projects);
}

}  // namespace coldshard
