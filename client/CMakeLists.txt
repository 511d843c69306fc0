add_library(coldshard_client call.cc client.cc feed.cc retries.cc tls.cc wire.cc write_batcher.cc)
coldshard_target(coldshard_client WIRING)
# Each file would otherwise parse gRPC's headers again.
set_target_properties(coldshard_client PROPERTIES UNITY_BUILD ON)
target_compile_features(coldshard_client PUBLIC cxx_std_20)
target_link_libraries(coldshard_client PUBLIC coldshard_base coldshard_proto PRIVATE OpenSSL::SSL)

add_subdirectory(cli)
