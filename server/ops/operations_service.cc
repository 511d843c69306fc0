#include "server/ops/operations_service.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "coldshard/v1/operations.grpc.pb.h"
#include "server/auth/current_call.h"
#include "server/ops/throttles.h"
#include "server/rpc/handler.h"
#include "storage/codec/token.h"
#include "storage/journal/actions.h"

namespace coldshard {
namespace {

constexpr size_t kActionPageBytes = kMiB;

// What to ask the journal for. No value stands for the whole log.
std::vector<std::optional<std::string>> VisibleProjects(const std::string& named) {
  const Caller& caller = CurrentCall().caller;
  if (!named.empty()) {
    return {named};
  }
  if (caller.May(AccessRole::kAdmin, kEveryProject)) {
    return {std::nullopt};
  }
  const std::set<std::string> own = caller.ProjectsFor(AccessRole::kAdmin);
  return {own.begin(), own.end()};
}

void FillAction(const Action& action, v1::Action& out) {
  out.set_id(action.id);
  out.set_started_at_ms(action.started_at_ms);
  out.set_caller(action.caller);
  out.set_address(action.address);
  out.set_method(action.method);
  out.set_project(action.project);
  out.set_request(action.request);
  out.set_reason(action.reason);
  out.set_outcome(action.outcome);
  out.set_ended_at_ms(action.ended_at_ms);
}

absl::Status ListPage(JournalDb& journal, const v1::ListActionsRequest& request,
                      v1::ListActionsResponse& response) {
  const Tuple scope{Value::Text("actions"), Value::Text(request.project())};
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const Tuple position, OpenToken(scope, request.page_token(), 1));
  const int64_t before = position.empty() ? INT64_MAX : position.values()[0].integer;
  std::vector<Action> newest;
  RETURN_IF_ERROR(journal.Read([&](JournalTxn& db) {
    for (const std::optional<std::string>& project : VisibleProjects(request.project())) {
      ASSIGN_OR_RETURN(std::vector<Action> found, ListActions(db, project, before, size + 1));
      std::ranges::move(found, std::back_inserter(newest));
      std::ranges::sort(newest, std::greater(), &Action::id);
      newest.resize(std::min(std::ssize(newest), size + 1));
    }
    return absl::OkStatus();
  }));
  size_t bytes = 0;
  for (const Action& action : newest) {
    if (response.actions_size() == size || bytes >= kActionPageBytes) {
      response.set_next_page_token(
          MakeToken(scope, {Value::Integer(response.actions().rbegin()->id())}));
      break;
    }
    v1::Action& added = *response.add_actions();
    FillAction(action, added);
    bytes += added.ByteSizeLong();
  }
  return absl::OkStatus();
}

class OperationsService final : public v1::OperationsService::Service {
 public:
  OperationsService(Projects& projects, Throttles& throttles)
      : projects_(projects), throttles_(throttles) {}

  grpc::Status ListActions(grpc::ServerContext* context, const v1::ListActionsRequest* request,
                           v1::ListActionsResponse* response) override {
    return Handle(context,
                  [&] { return ListPage(projects_.context().journal, *request, *response); });
  }

  grpc::Status ListThrottles(grpc::ServerContext* context, const v1::ListThrottlesRequest* request,
                             v1::ListThrottlesResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      return Show(served, *response->mutable_throttles());
    });
  }

  grpc::Status SetThrottles(grpc::ServerContext* context, const v1::SetThrottlesRequest* request,
                            v1::SetThrottlesResponse* response) override {
    return Handle(context, [&] {
      ASSIGN_OR_RETURN(const ServedProject served, projects_.Find(request->project()));
      for (const auto& given : request->values()) {
        RETURN_IF_ERROR(CheckThrottle(given.first, given.second));
      }
      for (const std::string& name : request->reset_names()) {
        RETURN_IF_ERROR(CheckThrottleName(name));
      }
      RETURN_IF_ERROR(throttles_.Change(served, [&](ThrottleValues& overrides) {
        std::erase_if(overrides, [&](const auto& each) {
          return request->reset_all() || std::count(request->reset_names().begin(),
                                                    request->reset_names().end(), each.first) > 0;
        });
        for (const auto& given : request->values()) {
          overrides[given.first] = given.second;
        }
      }));
      return Show(served, *response->mutable_throttles());
    });
  }

 private:
  absl::Status Show(const ServedProject& served,
                    google::protobuf::RepeatedPtrField<v1::Throttle>& out) {
    ASSIGN_OR_RETURN(const Throttles::Report report, throttles_.Describe(served));
    for (const auto& [name, value] : report.in_force) {
      v1::Throttle& throttle = *out.Add();
      throttle.set_name(name);
      throttle.set_value(value);
      throttle.set_configured(report.configured.at(name));
      throttle.set_overridden(report.overrides.contains(name));
    }
    return absl::OkStatus();
  }

  Projects& projects_;
  Throttles& throttles_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeOperationsService(Projects& projects, Throttles& throttles) {
  return std::make_unique<OperationsService>(projects, throttles);
}

}  // namespace coldshard
