#include "server/auth/policy.h"

#include <gtest/gtest.h>

#include <string_view>

#include "base/status.h"
#include "coldshard/v1/sessions.pb.h"
#include "server/auth/authorize.h"

namespace coldshard {
namespace {

TEST(Policy, AnRpcWithNoRowIsRefusedEvenToTheOwner) {
  v1::LocateRequest request;
  const Caller owner{.unrestricted = true};
  EXPECT_TRUE(Authorize(owner, FindRule("SessionService", "Locate"), {}, request).ok());
  for (const Rule* rule : {FindRule("SessionService", "New"), FindRule("NewService", "Locate")}) {
    EXPECT_EQ(ReasonName(Authorize(owner, rule, {}, request).status()), "ACCESS_DENIED");
  }
}

TEST(Policy, NoRpcHasTwoRows) {
  for (const PolicyRow& row : Policy()) {
    for (const std::string_view method : row.methods) {
      EXPECT_EQ(FindRule(row.service, method), &row.rule) << method;
    }
  }
}

TEST(Policy, OnlyPeersAreGivenAWholeService) {
  for (const PolicyRow& row : Policy()) {
    EXPECT_TRUE(!row.methods.empty() || row.rule.role == AccessRole::kPeer) << row.service;
  }
}

TEST(Policy, ARequestThatCannotNameAProjectNeedsThemAll) {
  const IdentityConfig grant{"a", AccessRole::kAdmin, {"chat"}};
  const Rule rule{AccessRole::kReader};
  v1::SessionKey request;
  EXPECT_TRUE(
      absl::IsPermissionDenied(Authorize({.grants = {&grant}}, &rule, {}, request).status()));
}

}  // namespace
}  // namespace coldshard
