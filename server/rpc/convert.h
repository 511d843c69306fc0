// The engine's types to and from their messages.
#pragma once

#include "coldshard/v1/root.pb.h"
#include "coldshard/v1/storage.pb.h"
#include "storage/root.h"

namespace coldshard {

// Public forms.
void ToProto(const Value& value, v1::Value& out);
Value FromProto(const v1::Value& value);  // Points into `value`.
void ToProto(const SessionKey& key, v1::SessionKey& out);
SessionKey FromProto(const v1::SessionKey& key);
void ToProto(const Space& space, v1::Space& out);
Space FromProto(const v1::Space& space);
void ToProto(const Finding& finding, v1::Finding& out);
Finding FromProto(const v1::Finding& finding);
// `out` is the response of either API's Compact.
template <typename Response>
void ToProto(const Compaction& compaction, Response& out) {
  ToProto(compaction.before, *out.mutable_before());
  out.set_forecast_pause_ms(absl::ToInt64Milliseconds(compaction.forecast_pause));
  out.set_spare_disk_needed_bytes(compaction.spare_disk_needed_bytes);
  if (compaction.after.file_bytes > 0) {
    ToProto(compaction.after, *out.mutable_after());
  }
}
// BAD_REQUEST for a policy that this build does not know.
absl::StatusOr<ConflictPolicy> FromProto(v1::ConflictPolicy policy);

// The storage API's.
void ToProto(const Binding& binding, v1::StoreRef& out);
Binding BindingOf(const v1::StoreRef& store);
void ToProto(const StoreInfo& info, v1::StoreDescription& out);
StoreInfo FromProto(const v1::StoreDescription& info);
void ToProto(const Move& move, v1::StoreMove& out);
Move FromProto(const v1::StoreMove& move);
void ToProto(const BatchResult& result, v1::StepReply& out);
BatchResult FromProto(const v1::StepReply& reply);
void ToProto(const Wanted& wanted, v1::ChunkRange& out);
Wanted FromProto(const v1::ChunkRange& range);
// These two move the chunk's data.
void ToProto(Piece& piece, v1::ChunkPiece& out);
Piece FromProto(v1::ChunkPiece& piece);
void ToProto(const Candidate& candidate, v1::SweepCandidate& out);
Candidate FromProto(const v1::SweepCandidate& candidate);

// Text as a protobuf string may hold it. Names in a schema need not be UTF-8.
std::string AsProtoString(const std::string& text);

}  // namespace coldshard
