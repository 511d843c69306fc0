#include "server/rpc/convert.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "client/wire.h"

namespace coldshard {

std::string AsProtoString(const std::string& text) {
  return IsValidUtf8(text) ? text : Printable(text);
}

void ToProto(const Value& value, v1::Value& out) {
  switch (value.type) {
    case Type::kInteger:
      return out.set_integer(value.integer);
    case Type::kReal:
      return out.set_real(value.real());
    case Type::kText:
      return SetText(value.bytes, out);
    case Type::kBlob:
      return out.set_blob(value.bytes.data(), value.bytes.size());
    case Type::kNull:
      break;
  }
}

Value FromProto(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kInteger:
      return Value::Integer(value.integer());
    case v1::Value::kReal:
      return Value::Real(value.real());
    case v1::Value::kText:
      return Value::Text(value.text());
    case v1::Value::kRawText:
      return Value::Text(value.raw_text());
    case v1::Value::kBlob:
      return Value::Blob(value.blob());
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return {};
}

void ToProto(const SessionKey& key, v1::SessionKey& out) {
  for (const Value& value : key.values()) {
    ToProto(value, *out.add_values());
  }
}

SessionKey FromProto(const v1::SessionKey& key) {
  SessionKey out;
  for (const v1::Value& value : key.values()) {
    out.Append(FromProto(value));
  }
  return out;
}

void ToProto(const Space& space, v1::Space& out) {
  out.set_live_bytes(space.live_bytes);
  out.set_free_bytes(space.free_bytes);
  out.set_file_bytes(space.file_bytes);
  out.set_disk_free_bytes(space.disk_free_bytes);
}

Space FromProto(const v1::Space& space) {
  return {space.live_bytes(), space.free_bytes(), space.file_bytes(), space.disk_free_bytes()};
}

void ToProto(const Finding& finding, v1::Finding& out) {
  out.set_blocker(finding.blocker);
  out.set_message(finding.message);
  out.set_remedy(finding.remedy);
}

Finding FromProto(const v1::Finding& finding) {
  return {finding.blocker(), finding.message(), finding.remedy()};
}

absl::StatusOr<ConflictPolicy> FromProto(v1::ConflictPolicy policy) {
  if (!v1::ConflictPolicy_IsValid(policy)) {
    return Error(Reason::kBadRequest, "on_conflict is not a known policy");
  }
  return static_cast<ConflictPolicy>(policy);
}

void ToProto(const Binding& binding, v1::StoreRef& out) {
  out.set_journal_id(binding.journal_id);
  out.set_store_id(binding.store_id);
  out.set_min_revision(binding.min_revision);
  out.set_oldest_open_migration(Raw(binding.oldest_open));
}

Binding BindingOf(const v1::StoreRef& store) {
  return {store.journal_id(), store.store_id(), store.min_revision(),
          MigrationId{store.oldest_open_migration()}};
}

void ToProto(const StoreInfo& info, v1::StoreDescription& out) {
  out.set_store_id(info.store_id);
  out.set_revision(info.revision);
  out.set_newest_migration(Raw(info.newest_migration));
  ToProto(info.space, *out.mutable_space());
  out.set_anchorless_sessions(info.anchorless_sessions);
}

StoreInfo FromProto(const v1::StoreDescription& info) {
  return {info.store_id(), info.revision(), MigrationId{info.newest_migration()},
          FromProto(info.space()), info.anchorless_sessions()};
}

void ToProto(const Move& move, v1::StoreMove& out) {
  out.set_migration(Raw(move.lease.migration));
  out.set_epoch(Raw(move.lease.epoch));
  out.set_key(move.key.bytes());
  out.set_generation(Raw(move.generation));
  out.set_source_copy(Raw(move.source_copy));
  out.set_hash(move.hash);
  if (move.finished_by_ms) {
    out.set_finished_by_ms(*move.finished_by_ms);
  }
  out.set_on_conflict(static_cast<v1::ConflictPolicy>(move.on_conflict));
  out.set_discard(static_cast<int32_t>(move.discard));
}

Move FromProto(const v1::StoreMove& move) {
  return {{MigrationId{move.migration()}, LeaseEpoch{move.epoch()}},
          SessionKey(move.key()),
          Generation{move.generation()},
          CopyId{move.source_copy()},
          move.hash(),
          move.has_finished_by_ms() ? std::optional(move.finished_by_ms()) : std::nullopt,
          FromProto(move.on_conflict()).value_or(ConflictPolicy::kRefuse),
          static_cast<Discard>(move.discard())};
}

void ToProto(const BatchResult& result, v1::StepReply& out) {
  out.set_revision(result.revision);
  for (const Outcome& outcome : result.outcomes) {
    v1::StepOutcome& added = *out.add_outcomes();
    if (!outcome.status.ok()) {
      ToProto(outcome.status, *added.mutable_failure());
    }
    added.set_finalized(outcome.finalized);
    added.set_hash(outcome.stats.hash);
    added.set_rows(outcome.stats.rows);
    added.set_bytes(outcome.stats.bytes);
    added.set_stored_bytes(outcome.stats.stored_bytes);
  }
}

BatchResult FromProto(const v1::StepReply& reply) {
  BatchResult result{.revision = reply.revision()};
  for (const v1::StepOutcome& outcome : reply.outcomes()) {
    result.outcomes.push_back(
        {FromProto(outcome.failure()),
         outcome.finalized(),
         {outcome.hash(), outcome.rows(), outcome.bytes(), outcome.stored_bytes()}});
  }
  return result;
}

void ToProto(const Wanted& wanted, v1::ChunkRange& out) {
  out.set_migration(Raw(wanted.lease.migration));
  out.set_epoch(Raw(wanted.lease.epoch));
  out.set_key(wanted.key.bytes());
  out.set_generation(Raw(wanted.generation));
  out.set_copy(Raw(wanted.copy));
  out.set_first_row(wanted.first_row);
  out.set_end_row(wanted.end_row);
  out.set_backwards(wanted.backwards);
}

Wanted FromProto(const v1::ChunkRange& range) {
  return {{MigrationId{range.migration()}, LeaseEpoch{range.epoch()}},
          SessionKey(range.key()),
          Generation{range.generation()},
          CopyId{range.copy()},
          range.first_row(),
          range.end_row(),
          range.backwards()};
}

void ToProto(Piece& piece, v1::ChunkPiece& out) {
  out.set_range(piece.wanted);
  if (!piece.failure.ok()) {
    ToProto(piece.failure, *out.mutable_failure());
  }
  out.set_layout(std::move(piece.layout));
  out.set_first_row(piece.chunk.first_row);
  out.set_row_count(piece.chunk.row_count);
  out.set_bytes(piece.chunk.bytes);
  out.set_data(std::move(piece.chunk.data));
  out.set_checksum(std::move(piece.chunk.checksum));
}

Piece FromProto(v1::ChunkPiece& piece) {
  return {piece.range(),
          FromProto(piece.failure()),
          std::move(*piece.mutable_layout()),
          {piece.first_row(), piece.row_count(), piece.bytes(), std::move(*piece.mutable_data()),
           std::move(*piece.mutable_checksum())}};
}

void ToProto(const Candidate& candidate, v1::SweepCandidate& out) {
  out.set_key(candidate.key.bytes());
  out.set_finished_at_ms(candidate.finished_at_ms);
  out.set_rows(candidate.rows);
  if (!candidate.blocked.ok()) {
    ToProto(candidate.blocked, *out.mutable_blocked());
  }
}

Candidate FromProto(const v1::SweepCandidate& candidate) {
  return {SessionKey(candidate.key()), candidate.finished_at_ms(), candidate.rows(),
          FromProto(candidate.blocked())};
}

}  // namespace coldshard
