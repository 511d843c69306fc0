# `cpack --preset release`: a Debian package for each component of Install.cmake.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "coldshard maintainers <root@localhost>" CACHE STRING "The Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "keeps an application's SQLite database small")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_SERVICE_PACKAGE_NAME coldshard)
set(CPACK_DEBIAN_SERVICE_PACKAGE_SECTION database)
set(CPACK_DEBIAN_SERVICE_DESCRIPTION "Moves finished sessions into compressed archive shards while the application
keeps writing, and proves each copy before it deletes a row.")
set(CPACK_DEBIAN_SERVICE_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_SERVICE_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_SERVICE_PACKAGE_CONTROL_EXTRA
    ${PROJECT_SOURCE_DIR}/deploy/debian/postinst ${PROJECT_SOURCE_DIR}/deploy/debian/prerm)

set(CPACK_DEBIAN_DEV_PACKAGE_NAME libcoldshard-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The C++ client library, and the protos of the gRPC API.")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
    "libabsl-dev, libfmt-dev, libgrpc++-dev, libprotobuf-dev, libssl-dev, protobuf-compiler-grpc")

include(CPack)
