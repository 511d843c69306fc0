# Not run under a sanitizer, whose shadow memory no cap could hold.
coldshard_test(limits_test limits_test.cc LIBS coldshard_storage zstd::libzstd_shared)

# Every build compiles the targets, so that they keep up with the code. Only `asan` links them.
add_library(fuzz_driver OBJECT driver.cc)
coldshard_target(fuzz_driver WIRING)
add_custom_target(fuzzers)
foreach(name IN ITEMS chunk feed_cursor manifest page_token query tuple)
  if(COLDSHARD_SANITIZE MATCHES address)
    add_executable(${name}_fuzz ${name}_fuzz.cc)
    target_compile_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name}_fuzz)
  else()
    add_library(${name}_fuzz OBJECT ${name}_fuzz.cc)
  endif()
  coldshard_target(${name}_fuzz WIRING)
  target_link_libraries(${name}_fuzz PRIVATE fuzz_driver coldshard_storage zstd::libzstd_shared)
endforeach()
target_sources(page_token_fuzz PRIVATE ../support/searching.cc)
target_link_libraries(page_token_fuzz PRIVATE coldshard_test_cluster)

# Only the parsers report their coverage, so the tests that share this build stay quick.
if(COLDSHARD_SANITIZE MATCHES address)
  set(parsers
    codec/chunk.cc codec/column.cc codec/layout.cc codec/token.cc codec/tuple.cc feed/cursor.cc
    search/definition.cc search/query_text.cc sessions/archive_page.cc sessions/root_page.cc
    search/search.cc sessions/session_list.cc sessions/session_reader.cc sql/utf16.cc)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/storage/)
  set_property(SOURCE ${parsers} TARGET_DIRECTORY coldshard_storage
    APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
endif()
