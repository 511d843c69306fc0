#include "server/rescue/muster.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "storage/journal/locations.h"

namespace coldshard {
namespace {

// A shard of which someone has heard.
struct Lead {
  std::string node;
  ShardRecord record;
  bool is_news = false;
  std::string store_id;  // As found on the disk, if it is news.
};

using Leads = std::map<std::string, Lead>;

absl::Status WithRemedy(const absl::Status& status, std::string_view what,
                        std::string_view remedy) {
  const std::string message = MessageOf(status);
  return Error(Is(status, Reason::kUnknown) ? Reason::kStoreMissing : ReasonOf(status),
               fmt::format("{}: {}", what, message.substr(0, message.find('\n'))), remedy);
}

Leads KnownShards(const Grounds& grounds, const ShardRecords& records) {
  Leads leads;
  for (const auto& [shard, node] : grounds.listed_shards) {
    leads[shard].node = node;
  }
  for (const auto& [shard, record] : records) {
    if (leads.contains(shard) || record.node) {
      leads.try_emplace(shard, Lead{.node = record.node.value_or("")}).first->second.record =
          record;
    }
  }
  return leads;
}

absl::Status NoteFile(const FoundShard& file, const std::string& node, const ShardRecords& records,
                      Leads& leads) {
  const std::string& shard = file.name.shard;
  const ShardState state = records.contains(shard) ? records.at(shard).state : ShardState::kOpen;
  const Lead& lead =
      leads.try_emplace(shard, Lead{node, {node, state}, true, file.store_id}).first->second;
  // Nodes on one machine may share a data directory, and so all see the same file.
  if (lead.is_news && lead.store_id != file.store_id) {
    return Error(Reason::kAlreadyExists,
                 fmt::format("two nodes have different files for shard {}", shard),
                 "list the right one under [[shards]], with its node");
  }
  return absl::OkStatus();
}

absl::Status SearchNodes(const Grounds& grounds, const ShardRecords& records,
                         const std::set<std::string>& lost_shards, Leads& leads, Muster& muster) {
  for (const std::string& node : grounds.nodes) {
    const auto files = grounds.find_shards(node);
    if (!files.ok()) {
      const bool written_off = std::ranges::any_of(leads, [&](const auto& each) {
        return each.second.node == node && (lost_shards.contains(each.first) ||
                                            each.second.record.state == ShardState::kRemoved);
      });
      if (written_off && !node.empty()) {
        continue;
      }
      return WithRemedy(files.status(),
                        "cannot look for shards on " + (node.empty() ? "this node" : node),
                        "start it; if it is gone for good, name its shards after --lost");
    }
    for (const FoundShard& file : *files) {
      muster.projects.insert(file.name.project);
      if (file.name.project == grounds.project->name()) {
        RETURN_IF_ERROR(NoteFile(file, node, records, leads));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Witness> Call(const Grounds& grounds, const std::string& shard, const Lead& lead) {
  Witness witness{.record = lead.record, .is_news = lead.is_news};
  ASSIGN_OR_RETURN(witness.rescue, grounds.shard(shard, lead.node));
  ASSIGN_OR_RETURN(witness.credentials, witness.rescue->Identify());
  if (witness.credentials.store_id.empty()) {
    return Error(Reason::kStoreMissing, "its file is empty");
  }
  return witness;
}

absl::Status Missing(const std::string& shard, const absl::Status& why) {
  return Is(why, Reason::kNewerFormat)
             ? why
             : WithRemedy(why, "recovery needs shard " + shard,
                          fmt::format("put it back; if it is gone for good, `coldshard recover "
                                      "--lost {} --dry-run` shows what went with it",
                                      shard));
}

}  // namespace

absl::StatusOr<Muster> MusterStores(const Grounds& grounds,
                                    const std::set<std::string>& lost_shards) {
  const Project& project = *grounds.project;
  Muster muster;
  ASSIGN_OR_RETURN(Credentials root, grounds.root->Identify());
  muster.witnesses[""] = {grounds.root, std::move(root)};
  ShardRecords records;
  std::map<std::string, ShardTotals> claimed;
  RETURN_IF_ERROR(project.journal().Read([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(records, ReadShards(db, project.name()));
    ASSIGN_OR_RETURN(claimed, ReadTotals(db, project.name()));
    return absl::OkStatus();
  }));
  Leads leads = KnownShards(grounds, records);
  RETURN_IF_ERROR(SearchNodes(grounds, records, lost_shards, leads, muster));
  for (const std::string& shard : lost_shards) {
    if (!leads.contains(shard) && !claimed.contains(shard) && !records.contains(shard)) {
      return Error(Reason::kBadRequest,
                   fmt::format("there is no shard {}", Printable(shard.substr(0, 200))),
                   "leave it out of --lost");
    }
  }
  for (const auto& [shard, totals] : claimed) {
    if (!leads.contains(shard) && !lost_shards.contains(shard)) {
      return Missing(shard, Error(Reason::kStoreMissing, "no node has its file"));
    }
  }
  for (const auto& [shard, lead] : leads) {
    absl::StatusOr<Witness> witness = Call(grounds, shard, lead);
    if (witness.ok() && lost_shards.contains(shard)) {
      return Error(Reason::kBadRequest, fmt::format("shard {} is not lost: it answers", shard),
                   "leave it out of --lost; or, if it is beyond use, move its file away");
    }
    // If such a one was needed after all, the root's markers will show it.
    const bool never_made = Is(witness.status(), Reason::kStoreMissing) && !claimed.contains(shard);
    if (witness.ok()) {
      muster.witnesses[shard] = *std::move(witness);
    } else if (!never_made && !lost_shards.contains(shard) &&
               lead.record.state != ShardState::kRemoved) {
      return Missing(shard, witness.status());
    }
  }
  return muster;
}

}  // namespace coldshard
