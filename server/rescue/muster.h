// Finding every store of a project, without trusting the journal to know them all.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "server/rescue/grounds.h"
#include "storage/journal/shards.h"

namespace coldshard {

// A store that has answered.
struct Witness {
  std::shared_ptr<Rescue> rescue;
  Credentials credentials;
  // For a shard: what the journal should record of it.
  ShardRecord record;
  bool is_news = false;  // Neither the config nor the journal has it.

  Binding binding() const { return {.store_id = credentials.store_id}; }
};

// By shard name; the empty one is the root. Every shard among them has been claimed.
using Witnesses = std::map<std::string, Witness>;

struct Muster {
  Witnesses witnesses;
  std::set<std::string> projects;  // Every project that has shard files on some node.
};

// Changes nothing. Fails if the root, a node, a shard file or a shard that the journal has claimed
// does not answer, unless `lost_shards` accounts for that. BAD_REQUEST if one of those does answer.
absl::StatusOr<Muster> MusterStores(const Grounds& grounds,
                                    const std::set<std::string>& lost_shards);

}  // namespace coldshard
