// A project's stores, reached through StoreRescueService.
#pragma once

#include "server/rescue/grounds.h"
#include "server/rpc/projects.h"

namespace coldshard {

// `topology` must outlive the result.
Grounds GroundsOf(const ServedProject& served, Topology& topology);

}  // namespace coldshard
