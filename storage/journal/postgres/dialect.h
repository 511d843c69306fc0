// The journal's SQL and text, as PostgreSQL takes them.
#pragma once

#include <string>
#include <string_view>

namespace coldshard::postgres {

// Numbers the parameters, gives each type PostgreSQL's name, and leaves out SQLite's hints.
std::string Translate(std::string_view sql);

// PostgreSQL's text cannot hold NUL or invalid UTF-8, so each such byte is stored as the private
// character U+10FF00 plus its value. So is each byte of a character from that range.
std::string EscapeText(std::string_view text);
std::string UnescapeText(std::string_view stored);

}  // namespace coldshard::postgres
