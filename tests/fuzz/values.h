#pragma once

#include "storage/codec/tuple.h"

namespace coldshard::fuzz {

// A value for each way in which one can be encoded.
inline Tuple EveryKindOfValue() {
  return {Value{},
          Value::Integer(-7),
          Value::Integer(INT64_MAX),
          Value::Real(0.5),
          Value::Text("text"),
          Value::Text("text"),
          Value::Blob("\xff"),
          Value::Text("0f8fad5b-d9cb-469f-a165-70867728950e")};
}

}  // namespace coldshard::fuzz
