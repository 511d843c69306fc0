#include "storage/feed/sealed_table.h"

#include <algorithm>
#include <utility>

namespace coldshard {
namespace {

std::string_view EncodedAt(std::string_view tuple, size_t position) {
  ByteReader in(tuple);
  for (; position > 0; --position) {
    ReadValue(in);
  }
  const std::string_view from = in.rest();
  ReadValue(in);
  return from.substr(0, from.size() - in.rest().size());
}

Value ValueAt(std::string_view tuple, size_t position) {
  ByteReader in(EncodedAt(tuple, position));
  return ReadValue(in);
}

}  // namespace

SealedTable::SealedTable(TableLayout sealed, const RootSchema& schema, const FeedKind& kind)
    : sealed_(std::move(sealed)),
      kind_(kind),
      projection_(sealed_, *kind.table),
      is_current_(sealed_.columns == schema.layout[kind.table->position].columns) {
  for (const size_t position : kind.key_positions) {
    const std::optional<size_t> source = projection_.source(position);
    if (!source || !projection_.keeps_value(position)) {
      key_sources_.clear();
      break;
    }
    key_sources_.push_back(*source);
  }
}

absl::StatusOr<std::string> SealedTable::Upgrade(std::string_view content) {
  if (is_current_) {
    return std::string(content);
  }
  if (upgrader_ == nullptr) {
    ASSIGN_OR_RETURN(upgrader_, RowUpgrader::Make(sealed_, *kind_.table));
  }
  return upgrader_->Upgrade(content);
}

absl::StatusOr<std::string> SealedTable::KeyOf(std::string_view content) {
  if (!key_sources_.empty()) {
    return PickEncoded(content, key_sources_);
  }
  ASSIGN_OR_RETURN(const std::string upgraded, Upgrade(content));
  return PickEncoded(upgraded, kind_.key_positions);
}

Value SealedTable::Get(std::string_view content, size_t position) const {
  const std::optional<size_t> source = projection_.source(position);
  return source ? ValueAt(content, *source) : Value{};
}

Value SealedTable::RowidOf(std::string_view side) const {
  return sealed_.has_rowid() ? ValueAt(side, 0) : Value{};
}

int64_t SealedTable::RevisionOf(const FeedCopy& copy, int64_t row, std::string_view side) const {
  if (copy.base != 0) {
    return copy.base + row;
  }
  const std::vector<std::string>& names = sealed_.side_columns;
  return !names.empty() && names.back() == kRevisionSide ? ValueAt(side, names.size() - 1).integer
                                                         : 0;
}

SealedTable* SealedTables::Find(const TableLayout& sealed) {
  if (const auto found = std::ranges::find(tables_, sealed, &SealedTable::sealed);
      found != tables_.end()) {
    return &*found;
  }
  const MovedTable* today = schema_.FindSealedTable(sealed.name);
  return today == nullptr
             ? nullptr
             : &tables_.emplace_back(sealed, schema_, *schema_.feed->Find(today->info->name));
}

std::string PickEncoded(std::string_view tuple, const std::vector<size_t>& positions) {
  std::string picked;
  for (const size_t position : positions) {
    picked.append(EncodedAt(tuple, position));
  }
  return picked;
}

}  // namespace coldshard
