#include "base/text.h"

#include <fmt/core.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

namespace coldshard {

bool SameName(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

std::string Printable(std::string_view text) {
  std::string out;
  const auto* at = text.begin();
  while (at != text.end()) {
    const auto* valid_end = utf8::find_invalid(at, text.end());
    while (at != valid_end) {
      const char32_t code = utf8::next(at, valid_end);
      if (code < 0x20 || (code >= 0x7f && code < 0xa0)) {
        out += fmt::format("\\x{:02x}", static_cast<uint32_t>(code));
      } else {
        utf8::append(code, std::back_inserter(out));
      }
    }
    if (at != text.end()) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    }
  }
  return out;
}

bool IsValidUtf8(std::string_view text) {
  // Most text is ASCII, which can be passed over a word at a time.
  constexpr uint64_t kHighBits = 0x8080808080808080;
  for (uint64_t word = 0; text.size() >= sizeof(word); text.remove_prefix(sizeof(word))) {
    std::memcpy(&word, text.data(), sizeof(word));
    if ((word & kHighBits) != 0) {
      break;
    }
  }
  return std::ranges::all_of(text, absl::ascii_isascii) || utf8::is_valid(text.begin(), text.end());
}

std::string Hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

std::string HostName() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return Printable(host.data());
}

std::string RandomId() {
  thread_local std::random_device entropy;  // Making one costs far more than using it.
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", entropy(), entropy(), entropy(), entropy());
}

}  // namespace coldshard
