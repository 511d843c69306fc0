// Which gRPC services each role serves. Each refers to the arguments, which must outlive it.
#pragma once

#include <vector>

#include "server/auth/gate.h"

namespace coldshard {

class Projects;
class SearchMetrics;
class StorageNode;
class Throttles;

// Every RPC of these needs a row in auth/policy.cc.
std::vector<Api> CoordinatorApis(Projects& projects, StorageNode& node,
                                 SearchMetrics& search_metrics, Throttles& throttles);
std::vector<Api> StorageApis(StorageNode& node);

Directory DirectoryOf(Projects& projects);

}  // namespace coldshard
