#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace coldshard {

// A seed gives the same choices with every standard library, which its distributions would not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t Bits() { return random_(); }
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool OneIn(int64_t chances) { return Below(chances) == 0; }

  template <typename Items>
  auto Pick(const Items& items) {
    return *std::next(std::begin(items), Below(std::ssize(items)));
  }
  template <typename Item>
  Item Pick(std::initializer_list<Item> items) {
    return items.begin()[Below(std::ssize(items))];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace coldshard
