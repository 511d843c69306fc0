// The one place where calls from outside are let in or refused.
// It runs a handler only once the policy has allowed the call, so no handler has a check to forget.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/auth/authorize.h"
#include "server/config/access.h"

namespace grpc {
class ServerBuilder;
class Service;
}  // namespace grpc

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace coldshard {

// A synchronous service whose RPCs each take one request.
struct Api {
  std::string name;  // As in its .proto, within coldshard.v1.
  std::unique_ptr<grpc::Service> service;
};

// Thread-safe. It must outlive the server that it guards.
class Gate {
 public:
  // One that the policy says to record. See Action in operations.proto.
  struct AdminCall {
    std::string caller;
    std::string address;
    std::string method;
    std::string project;
    std::string reason;
    const google::protobuf::Message& request;
  };
  // Given the name of the call's status code, before the caller is. May be empty.
  using RecordOutcome = std::function<void(const std::string& code)>;
  // Runs before the handler, and its failure refuses the call.
  using Recorder = std::function<absl::StatusOr<RecordOutcome>(const AdminCall&)>;

  struct Options {
    std::vector<IdentityConfig> identities;
    bool insecure = false;  // Lets anyone do anything over plaintext TCP.
    Directory directory;
    Recorder record;  // Needed with any API that has a recorded RPC.
  };

  static std::unique_ptr<Gate> Make(Options options, std::vector<Api> apis);

  virtual ~Gate() = default;

  // Adds the APIs to a server, behind the gate.
  virtual void Register(grpc::ServerBuilder& builder) = 0;

  // Refuses new calls with UNAVAILABLE, and asks long ones to end. They then end with the same.
  // Peers are still let in: they may be pulling from our stores, for moves that are ending.
  virtual void Close() = 0;
  virtual void CloseToPeers() = 0;

  // Returns whether every call had ended within `patience`.
  virtual bool WaitUntilIdle(absl::Duration patience) = 0;

  virtual std::shared_ptr<prometheus::Collectable> metrics() const = 0;
};

}  // namespace coldshard
