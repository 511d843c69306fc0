add_library(coldshard_ops audit_log.cc operations_service.cc throttles.cc)
coldshard_target(coldshard_ops WIRING)
# Each file would otherwise parse gRPC's headers again.
set_target_properties(coldshard_ops PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_ops PUBLIC coldshard_rpc)
