// Text of a UTF-16 database, converted without loss.
//
// SQLite's own conversion mangles unpaired surrogates, which it stores happily. These keep them,
// as the three-byte sequences of WTF-8.
#pragma once

#include <string>
#include <string_view>

namespace coldshard {

std::string Utf16ToWtf8(std::u16string_view units);

// A byte that is not WTF-8 becomes U+FFFD.
std::u16string Wtf8ToUtf16(std::string_view text);

}  // namespace coldshard
