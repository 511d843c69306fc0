add_library(coldshard_search
  convert.cc rebuild_relay.cc root_search.cc search_metrics.cc search_service.cc
  search_storage_service.cc)
coldshard_target(coldshard_search)
target_link_libraries(coldshard_search PUBLIC coldshard_rpc prometheus-cpp::core)
# Every file here includes gRPC's headers, which take longer to parse than the file does.
set_target_properties(coldshard_search PROPERTIES UNITY_BUILD ON)
