coldshard_test(disk_test shim.cc wal_reset_test.cc ../support/application.cc LIBS coldshard_storage)
