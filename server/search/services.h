// The gRPC services of search. Each refers to its arguments, which must outlive it.
#pragma once

#include <memory>

#include "server/rpc/services.h"

namespace coldshard {

class SearchMetrics;

std::unique_ptr<grpc::Service> MakeSearchStorageService(StorageNode& node);
std::unique_ptr<grpc::Service> MakeSearchService(Projects& projects, SearchMetrics& metrics);

}  // namespace coldshard
