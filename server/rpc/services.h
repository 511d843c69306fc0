// The gRPC services. Each refers to its argument, which must outlive it.
#pragma once

#include <memory>

namespace grpc {
class Service;
}  // namespace grpc

namespace coldshard {

class Projects;
class StorageNode;

std::unique_ptr<grpc::Service> MakeStorageService(StorageNode& node);
std::unique_ptr<grpc::Service> MakeRootService(StorageNode& node);
std::unique_ptr<grpc::Service> MakeFeedService(Projects& projects);
std::unique_ptr<grpc::Service> MakeAdminService(Projects& projects);
std::unique_ptr<grpc::Service> MakeSessionService(Projects& projects);
std::unique_ptr<grpc::Service> MakeRescueService(Projects& projects, StorageNode& node);
std::unique_ptr<grpc::Service> MakeStoreRescueService(StorageNode& node);
std::unique_ptr<grpc::Service> MakeStoreUpkeepService(StorageNode& node);
std::unique_ptr<grpc::Service> MakeUpkeepService(Projects& projects);

}  // namespace coldshard
