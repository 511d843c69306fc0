# An object library, so that every definition in seams.cc reaches the programs.
add_library(coldshard_simulation OBJECT
  chaos.cc consumer.cc operator.cc reader.cc remote.cc scheduler.cc seams.cc shared_journal.cc
  simulation.cc workload.cc world.cc)
coldshard_target(coldshard_simulation WIRING)
set_target_properties(coldshard_simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
target_link_libraries(coldshard_simulation PUBLIC coldshard_audit coldshard_upkeep ${CMAKE_DL_LIBS})

add_executable(simulate main.cc)
coldshard_target(simulate WIRING)
target_link_libraries(simulate PRIVATE coldshard_simulation CLI11::CLI11)

coldshard_test(simulation_test simulation_test.cc LIBS coldshard_simulation)
