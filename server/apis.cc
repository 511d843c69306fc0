#include "server/apis.h"

#include <grpcpp/impl/service_type.h>

#include "base/status.h"
#include "server/ops/operations_service.h"
#include "server/rpc/projects.h"
#include "server/rpc/services.h"
#include "server/search/services.h"

namespace coldshard {

std::vector<Api> CoordinatorApis(Projects& projects, StorageNode& node,
                                 SearchMetrics& search_metrics, Throttles& throttles) {
  std::vector<Api> apis;
  apis.push_back({"AdminService", MakeAdminService(projects)});
  apis.push_back({"FeedService", MakeFeedService(projects)});
  apis.push_back({"OperationsService", MakeOperationsService(projects, throttles)});
  apis.push_back({"RescueService", MakeRescueService(projects, node)});
  apis.push_back({"SearchService", MakeSearchService(projects, search_metrics)});
  apis.push_back({"SessionService", MakeSessionService(projects)});
  apis.push_back({"UpkeepService", MakeUpkeepService(projects)});
  return apis;
}

std::vector<Api> StorageApis(StorageNode& node) {
  std::vector<Api> apis;
  apis.push_back({"RootService", MakeRootService(node)});
  apis.push_back({"SearchStorageService", MakeSearchStorageService(node)});
  apis.push_back({"StorageService", MakeStorageService(node)});
  apis.push_back({"StoreRescueService", MakeStoreRescueService(node)});
  apis.push_back({"StoreUpkeepService", MakeStoreUpkeepService(node)});
  return apis;
}

Directory DirectoryOf(Projects& projects) {
  return {.find_project = [&](const std::string& name) -> absl::StatusOr<std::string> {
            const absl::StatusOr<ServedProject> served = projects.Find(name);
            if (Is(served.status(), Reason::kProjectNotFound) ||
                Is(served.status(), Reason::kBadRequest)) {
              return std::string();
            }
            RETURN_IF_ERROR(served.status());
            return served->project->name();
          },
          .project_of_migration = [&](int64_t id) -> absl::StatusOr<std::string> {
            absl::StatusOr<Migration> found = projects.context().migrations.Get(MigrationId{id});
            if (Is(found.status(), Reason::kMigrationNotFound)) {
              return std::string();
            }
            RETURN_IF_ERROR(found.status());
            return found->project;
          }};
}

}  // namespace coldshard
