#include "client/tls.h"

#include <fmt/core.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <ctime>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "base/user_file.h"

namespace coldshard {
namespace {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
template <typename Object, auto Free>
using Owned = std::unique_ptr<Object, Freer<Free>>;
using Certificate = Owned<X509, X509_free>;

Owned<BIO, BIO_free> ReaderOf(const std::string& text) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Without it, OpenSSL would ask the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

absl::Status BadFile(const std::string& path, std::string_view problem, std::string_view remedy) {
  ERR_clear_error();
  return Error(Reason::kBadConfig, fmt::format("{} {}", Printable(path), problem), remedy);
}

// Every certificate in the file must be whole.
absl::StatusOr<Certificate> FirstCertificate(const std::string& path, const std::string& text) {
  const auto reader = ReaderOf(text);
  std::vector<Certificate> found;
  while (X509* const next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) {
    found.emplace_back(next);
  }
  if (found.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return BadFile(path, "is not a whole certificate", "give a PEM file: BEGIN CERTIFICATE");
  }
  ERR_clear_error();
  return std::move(found.front());
}

absl::Status CheckPair(const TlsFiles& files, X509* certificate, const std::string& key_text) {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(ReaderOf(key_text).get(), nullptr, NoPassphrase, nullptr));
  if (key == nullptr) {
    return BadFile(files.key, "is not a private key", "give a PEM file, with no passphrase");
  }
  if (X509_check_private_key(certificate, key.get()) != 1) {
    return BadFile(files.key, "is not the key of " + Printable(files.certificate),
                   "give the key that the certificate was issued for");
  }
  const Owned<SSL_CTX, SSL_CTX_free> trial(SSL_CTX_new(TLS_method()));
  if (SSL_CTX_use_certificate(trial.get(), certificate) != 1) {
    return BadFile(files.certificate, "is too weak for this system's OpenSSL",
                   "issue one with SHA-256, and P-256 or RSA of 2048 bits");
  }
  return absl::OkStatus();
}

auto WatcherOf(const TlsFiles& files) {
  return std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
      files.key, files.certificate, files.ca, /*refresh_interval_sec=*/1);
}

}  // namespace

absl::StatusOr<TlsContents> ReadTlsFiles(const TlsFiles& files) {
  constexpr std::string_view kRemedy = "check the path, and that this user may read it";
  TlsContents contents;
  ASSIGN_OR_RETURN(contents.certificate, ReadConfigFile(files.certificate, kRemedy));
  ASSIGN_OR_RETURN(contents.key, ReadConfigFile(files.key, kRemedy));
  ASSIGN_OR_RETURN(contents.ca, ReadConfigFile(files.ca, kRemedy));
  RETURN_IF_ERROR(FirstCertificate(files.ca, contents.ca).status());
  ASSIGN_OR_RETURN(const Certificate own,
                   FirstCertificate(files.certificate, contents.certificate));
  RETURN_IF_ERROR(CheckPair(files, own.get(), contents.key));
  std::tm expiry{};
  ASN1_TIME_to_tm(X509_get0_notAfter(own.get()), &expiry);
  contents.expiry = absl::FromTM(expiry, absl::UTCTimeZone());
  if (contents.expiry < absl::Now()) {
    return BadFile(files.certificate,
                   "expired at " + absl::FormatTime(contents.expiry, absl::UTCTimeZone()),
                   "issue a new one");
  }
  return contents;
}

std::shared_ptr<grpc::ChannelCredentials> MutualChannelCredentials(const TlsFiles& files) {
  grpc::experimental::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(WatcherOf(files));
  options.watch_identity_key_cert_pairs();
  options.watch_root_certs();
  return grpc::experimental::TlsCredentials(options);
}

std::shared_ptr<grpc::ServerCredentials> MutualServerCredentials(const TlsFiles& files) {
  grpc::experimental::TlsServerCredentialsOptions options(WatcherOf(files));
  options.watch_identity_key_cert_pairs();
  options.watch_root_certs();
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace coldshard
