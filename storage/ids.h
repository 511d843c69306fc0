// The protocol's numbers, as types that cannot be mixed up.
#pragma once

#include <cstdint>
#include <type_traits>

namespace coldshard {

// Unique in a journal, and never reused.
enum class MigrationId : int64_t {};

// Rises each time a migration's lease changes hands.
enum class LeaseEpoch : int64_t {};

// One archiving of one session: the id of the migration that archived it. A rehome keeps it.
enum class Generation : int64_t {};

// One generation on one shard: the id of the migration that put it there.
enum class CopyId : int64_t {};

template <typename Enum>
requires std::is_enum_v<Enum>
constexpr int64_t Raw(Enum value) { return static_cast<int64_t>(value); }

struct Lease {
  MigrationId migration{};
  LeaseEpoch epoch{};
};

}  // namespace coldshard
