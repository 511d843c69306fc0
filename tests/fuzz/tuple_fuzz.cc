// Rows and keys, and the conversions that their text goes through.
#include <algorithm>

#include "storage/sql/utf16.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/values.h"

namespace coldshard::fuzz {

std::vector<std::string> Seeds() {
  return {EveryKindOfValue().bytes(), Tuple{Value::Text("\xed\xa0\x80 \xf0\x9f\x98\x80")}.bytes()};
}

void Run(std::string_view input) {
  const std::vector<Value> values = DecodeTuple(input);
  const Tuple again(values);
  Require(again.values() == values, "its values survive a round trip");
  Require(std::ranges::none_of(again.ToString(), [](char c) { return c >= 0 && c < ' '; }),
          "it is shown without control characters");
  for (const Value& value : values) {
    const std::u16string units = Wtf8ToUtf16(value.bytes);
    Require(Wtf8ToUtf16(Utf16ToWtf8(units)) == units, "UTF-16 survives a round trip");
  }
}

}  // namespace coldshard::fuzz
