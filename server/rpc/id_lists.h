// Lists of the protocol's numbers, to and from repeated fields.
#pragma once

#include <cstdint>
#include <vector>

#include "storage/ids.h"

namespace coldshard {

template <typename Id, typename Numbers>
std::vector<Id> AsIds(const Numbers& numbers) {
  std::vector<Id> ids;
  ids.reserve(numbers.size());
  for (const int64_t number : numbers) {
    ids.push_back(Id{number});
  }
  return ids;
}

template <typename Id, typename Numbers>
void AddIds(const std::vector<Id>& ids, Numbers* numbers) {
  for (const Id id : ids) {
    numbers->Add(Raw(id));
  }
}

}  // namespace coldshard
