coldshard_test(disk_test
  disk.cc shim.cc trial.cc ../rescue/rescue_cluster.cc
  full_disk_test.cc io_error_test.cc power_cut_test.cc wal_reset_test.cc
  LIBS coldshard_test_cluster coldshard_rescue)
set_target_properties(disk_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)
