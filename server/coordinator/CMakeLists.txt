add_library(coldshard_coordinator
  attempt.cc
  background_sweep.cc
  detours.cc
  feed.cc
  forecast.cc
  job.cc
  lease_keeper.cc
  mover.cc
  moves.cc
  paging.cc
  placement.cc
  project.cc
  report.cc
  seat.cc
  settle.cc
  sweeper.cc
  verify.cc)
coldshard_target(coldshard_coordinator WIRING)
target_link_libraries(coldshard_coordinator PUBLIC coldshard_storage coldshard_log)
