add_library(coldshard_upkeep
  background_upkeep.cc
  collect.cc
  discards.cc
  erase.cc
  holds.cc
  rebalance.cc
  recheck.cc
  scrub.cc
  shards.cc
  spares.cc)
coldshard_target(coldshard_upkeep WIRING)
set_target_properties(coldshard_upkeep PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
target_link_libraries(coldshard_upkeep PUBLIC coldshard_coordinator)
