find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# coldshard_test(NAME SOURCE... LIBS TARGET...)
function(coldshard_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBS)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  coldshard_target(${name} WIRING)
  target_link_libraries(${name} PRIVATE ${arg_LIBS} GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

coldshard_test(config_test unit/config_test.cc LIBS coldshard_config)
target_compile_definitions(config_test PRIVATE COLDSHARD_DOCS_DIR="${PROJECT_SOURCE_DIR}/docs")
