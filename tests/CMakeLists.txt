find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# coldshard_test(NAME SOURCE... LIBS TARGET...)
function(coldshard_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBS)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  coldshard_target(${name} WIRING)
  target_link_libraries(${name} PRIVATE ${arg_LIBS} GTest::gmock_main)
  if(COLDSHARD_SANITIZE STREQUAL thread)
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/sanitizers/visible_mutex.cc)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300 LABELS ${name})
endfunction()

add_subdirectory(audit)
add_subdirectory(model)
add_subdirectory(simulation)

add_library(coldshard_test_cluster support/application.cc support/cluster.cc support/journals.cc)
coldshard_target(coldshard_test_cluster WIRING)
set_target_properties(coldshard_test_cluster PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_test_cluster PUBLIC coldshard_audit coldshard_upkeep GTest::gmock
  PRIVATE PostgreSQL::PostgreSQL)

coldshard_test(config_test unit/config_test.cc LIBS coldshard_config)
target_compile_definitions(config_test PRIVATE COLDSHARD_DOCS_DIR="${PROJECT_SOURCE_DIR}/docs")
coldshard_test(client_test unit/client_test.cc unit/feed_client_test.cc
  unit/write_batcher_test.cc LIBS coldshard_cli)
coldshard_test(policy_test unit/policy_test.cc LIBS coldshard_auth)
coldshard_test(sqlite_version_test unit/sqlite_version_test.cc LIBS SQLite::SQLite3)
coldshard_test(init_test unit/init_test.cc LIBS coldshard_config coldshard_init)
coldshard_test(storage_test
  unit/codec_test.cc unit/pacer_test.cc unit/state_machine_test.cc unit/trigger_text_test.cc
  LIBS coldshard_storage zstd::libzstd_shared)
coldshard_test(protocol_test
  protocol/abandon_test.cc protocol/crash_test.cc protocol/epoch_test.cc protocol/failure_test.cc
  protocol/interleaving_test.cc protocol/paging_test.cc protocol/upkeep_test.cc
  audit/audit_test.cc protocol/journal_test.cc protocol/evidence_test.cc protocol/overlap_test.cc
  LIBS coldshard_test_cluster OpenSSL::Crypto)
set_target_properties(storage_test protocol_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)
coldshard_test(property_test property/random_root.cc property/round_trip_test.cc
  LIBS coldshard_test_cluster)
coldshard_test(rescue_test rescue/backup_test.cc rescue/recover_test.cc rescue/rescue_cluster.cc
  LIBS coldshard_test_cluster coldshard_rescue)
set_target_properties(rescue_test PROPERTIES UNITY_BUILD ON)
coldshard_test(search_test
  protocol/feed_test.cc protocol/late_reader_test.cc protocol/log_test.cc protocol/rebuild_test.cc
  protocol/search_test.cc protocol/sweep_test.cc support/searching.cc
  LIBS coldshard_test_cluster OpenSSL::Crypto)
set_target_properties(search_test PROPERTIES UNITY_BUILD ON)
add_test(NAME Mutation.EveryPatternFitsTheCode
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/mutation/run.py --patterns)
add_subdirectory(crash)
add_subdirectory(disk)
add_subdirectory(fuzz)

add_executable(writers_bench bench/writers.cc)
coldshard_target(writers_bench WIRING)
target_link_libraries(writers_bench PRIVATE coldshard_client SQLite::SQLite3)
