// Reading meaning into table and column names.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace coldshard::init {

using Words = std::vector<std::string>;

// In lower case: both "last_seenAt" and "LastSeenAt" give {"last", "seen", "at"}.
Words WordsOf(std::string_view name);

// The words of a table's name, with the last made singular. Never empty.
Words NounOf(std::string_view table);

// The words from `first` on, with nothing between them.
std::string Squash(const Words& words, size_t first = 0);

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> choices);

// Whether `word` is one of those that people use for a session.
bool MeansSession(std::string_view word);

// `name` for SQL that a person will read and edit: quoted only where it has to be.
std::string ReadableName(std::string_view name);

}  // namespace coldshard::init
