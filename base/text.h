// Small helpers for text that comes from users.
#pragma once

#include <string>
#include <string_view>

namespace coldshard {

// True if SQLite would take the two as one name: equal but for ASCII case.
bool SameName(std::string_view a, std::string_view b);

// `text` with control characters and invalid UTF-8 escaped, so that it is safe on one line of a
// terminal or a log, and in a protobuf string.
std::string Printable(std::string_view text);

bool IsValidUtf8(std::string_view text);

std::string Hex(std::string_view bytes);

// This machine's name, made Printable.
std::string HostName();

// 128 random bits, in hex.
std::string RandomId();

}  // namespace coldshard
