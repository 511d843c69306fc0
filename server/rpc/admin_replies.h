// The coordinator's reports, as the admin API's messages.
#pragma once

#include "coldshard/v1/admin.pb.h"
#include "server/coordinator/job.h"
#include "server/coordinator/report.h"

namespace coldshard {

void ToProto(const Migration& migration, v1::Migration& out);
void ToProto(const std::string& name, const ShardReport& shard, v1::ShardStatus& out);
void ToProto(const UpkeepReport& report, v1::UpkeepStatus& out);
void ToProto(const ProjectReport& report, v1::GetStatusResponse& out);
void ToProto(const FeedReport& report, v1::FeedStatus& out);
void ToProto(const Tally& tally, v1::Progress& out);
void ToProto(const Tally& tally, v1::Summary& out);
void ToProto(const SessionKey& key, int64_t rows, const absl::Status& status,
             v1::SessionReport& out);

}  // namespace coldshard
