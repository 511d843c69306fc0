add_library(coldshard_init draft.cc finish_time.cc links.cc ownership.cc render.cc words.cc)
coldshard_target(coldshard_init WIRING)
set_target_properties(coldshard_init PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_init PUBLIC coldshard_storage)
