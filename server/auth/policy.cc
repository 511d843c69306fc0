#include "server/auth/policy.h"

#include <algorithm>

namespace coldshard {

const std::vector<PolicyRow>& Policy() {
  constexpr Rule kRead{AccessRole::kReader};
  constexpr Rule kWrite{AccessRole::kWriter};
  constexpr Rule kInspect{AccessRole::kAdmin};
  constexpr Rule kOperate{AccessRole::kAdmin, Scope::kProject, /*recorded=*/true};
  // For any request with a path or SQL in it: those can reach other projects' files.
  constexpr Rule kOperateService{AccessRole::kAdmin, Scope::kWholeService, /*recorded=*/true};
  constexpr Rule kStorage{AccessRole::kPeer};

  static const std::vector<PolicyRow> kRows = {
      {"SessionService", {"ReadRows", "StreamRows", "ListSessions", "Locate"}, kRead},
      // All of it includes rows of no session, and takes as much disk as the project.
      {"SessionService", {"Export"}, {.role = AccessRole::kReader, .admin_flag = "all"}},
      {"SessionService", {"Write", "WriteBatch", "DeleteSession"}, kWrite},

      {"SearchService", {"Search", "GetIndexStatus"}, kRead},
      {"SearchService", {"RebuildIndex"}, kOperate},

      // A consumer has to commit its place, and should not need the right to delete for that.
      {"FeedService", {"ReadFeed", "StreamFeed", "CommitFeed", "ListConsumers"}, kRead},
      {"FeedService", {"DropConsumer"}, kOperate},

      {"AdminService", {"GetStatus", "ListMigrations"}, kRead},
      {"AdminService", {"ListProjects"}, {AccessRole::kReader, Scope::kAnyProject}},
      {"AdminService", {"Check", "Verify"}, kInspect},
      {"AdminService", {"Sweep", "Archive", "Restore", "Rehome"}, kOperate},
      {"AdminService", {"Freeze", "Unfreeze", "Compact", "Detach"}, kOperate},
      {"AdminService", {"Abandon"}, {AccessRole::kAdmin, Scope::kMigration, /*recorded=*/true}},
      {"AdminService", {"AddProject", "RemoveProject"}, kOperateService},

      {"UpkeepService", {"ListShards"}, kRead},
      {"UpkeepService", {"Collect", "Erase", "Scrub"}, kOperate},
      {"UpkeepService", {"AddShard", "DrainShard", "RemoveShard", "Rebalance"}, kOperate},

      {"OperationsService", {"ListActions"}, {AccessRole::kAdmin, Scope::kAnyProject}},
      {"OperationsService", {"ListThrottles"}, kInspect},
      {"OperationsService", {"SetThrottles"}, kOperate},

      {"RescueService", {"Backup", "Recover"}, kOperateService},

      {"StorageService", {}, kStorage},
      {"RootService", {}, kStorage},
      {"SearchStorageService", {}, kStorage},
      {"StoreRescueService", {}, kStorage},
      {"StoreUpkeepService", {}, kStorage},
  };
  return kRows;
}

const Rule* FindRule(std::string_view service, std::string_view method) {
  const auto found = std::ranges::find_if(Policy(), [&](const PolicyRow& row) {
    return row.service == service &&
           (row.methods.empty() || std::ranges::count(row.methods, method) > 0);
  });
  return found == Policy().end() ? nullptr : &found->rule;
}

}  // namespace coldshard
