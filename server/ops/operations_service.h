#pragma once

#include <memory>

#include "server/rpc/services.h"

namespace coldshard {

class Throttles;

// It refers to its arguments, which must outlive it.
std::unique_ptr<grpc::Service> MakeOperationsService(Projects& projects, Throttles& throttles);

}  // namespace coldshard
