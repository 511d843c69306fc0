// Mutual TLS from PEM files, for clients and for the service alike.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/client.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace coldshard {

// What the files held at one moment.
struct TlsContents {
  std::string certificate;
  std::string key;
  std::string ca;
  absl::Time expiry;  // Of the certificate.

  bool operator==(const TlsContents&) const = default;
};

// gRPC takes any file, and reports a bad one only as handshakes that fail.
// BAD_CONFIG names a file that is unreadable, malformed, cut short, expired, or not of the pair.
absl::StatusOr<TlsContents> ReadTlsFiles(const TlsFiles& files);

// Both read the files again each second, and new connections use what they then hold. Both require
// the other side to have a certificate that the CA signed; a channel, one for the host that it
// dialled.
std::shared_ptr<grpc::ChannelCredentials> MutualChannelCredentials(const TlsFiles& files);
std::shared_ptr<grpc::ServerCredentials> MutualServerCredentials(const TlsFiles& files);

}  // namespace coldshard
