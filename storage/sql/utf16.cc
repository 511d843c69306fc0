#include "storage/sql/utf16.h"

#include <utf8.h>

#include <iterator>

namespace coldshard {

std::string Utf16ToWtf8(std::u16string_view units) {
  const auto in_block = [&](size_t i, char16_t block) {
    return i < units.size() && (units[i] & 0xfc00) == block;
  };
  std::string text;
  for (size_t i = 0; i < units.size(); ++i) {
    uint32_t code = units[i];
    if (in_block(i, 0xd800) && in_block(i + 1, 0xdc00)) {
      code = 0x10000 + ((code & 0x3ff) << 10) + (units[++i] & 0x3ff);
    }
    utf8::unchecked::append(code, std::back_inserter(text));
  }
  return text;
}

std::u16string Wtf8ToUtf16(std::string_view text) {
  std::u16string units;
  const auto* at = text.begin();
  while (at != text.end()) {
    const auto* valid_end = utf8::find_invalid(at, text.end());
    const bool surrogate = text.end() - valid_end >= 3 && *valid_end == '\xed';
    const auto* end = surrogate ? valid_end + 3 : valid_end;
    utf8::unchecked::utf8to16(at, end, std::back_inserter(units));
    at = end;
    if (!surrogate && at != text.end()) {
      units.push_back(u'\ufffd');
      ++at;
    }
  }
  return units;
}

}  // namespace coldshard
