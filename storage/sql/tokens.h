// Just enough of SQL's lexical rules to take apart a trigger or a virtual table's arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace coldshard {

// Words, quoted names, strings and single punctuation marks, as views into `sql`. No comments.
std::vector<std::string_view> Tokenize(std::string_view sql);

// A token without its quotes, if it has any.
std::string Unquote(std::string_view token);

// The text from the start of `first` to the end of `last`.
inline std::string_view Between(std::string_view first, std::string_view last) {
  return {first.data(), last.data() + last.size()};
}

}  // namespace coldshard
