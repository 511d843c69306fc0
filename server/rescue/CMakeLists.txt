add_library(coldshard_rescue backup.cc census.cc muster.cc recover.cc)
coldshard_target(coldshard_rescue WIRING)
set_target_properties(coldshard_rescue PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_rescue PUBLIC coldshard_coordinator)
