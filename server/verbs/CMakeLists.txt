add_library(coldshard_server_verbs
  chat_project.cc demo.cc demo_data.cc find_config.cc health.cc init.cc move_journal.cc serve.cc)
coldshard_target(coldshard_server_verbs WIRING)
# Each file would otherwise parse gRPC's headers again.
set_target_properties(coldshard_server_verbs PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_server_verbs
  PUBLIC coldshard_cli coldshard_config coldshard_init coldshard_log coldshard_server)

# The linker keeps the first copy that it meets of each inline function, so the optimised objects go
# before the wiring's.
add_executable(coldshard
  ../main.cc $<TARGET_OBJECTS:coldshard_storage> $<TARGET_OBJECTS:coldshard_base>)
coldshard_target(coldshard)
set_target_properties(coldshard PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(coldshard PRIVATE coldshard_server_verbs)
