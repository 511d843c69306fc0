#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace coldshard {

class Sha256 {
 public:
  Sha256();

  Sha256& Update(std::string_view bytes);

  // The 32 bytes of the digest. Call once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace coldshard
