// What each fuzz target defines. driver.cc hands them to libFuzzer.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace coldshard::fuzz {

// Valid inputs, made by the product's own encoders.
std::vector<std::string> Seeds();

// Must neither crash nor break a `Require`, whatever `input` is.
void Run(std::string_view input);

inline void Require(bool holds, const char* what) {
  if (!holds) {
    std::fprintf(stderr, "expected: %s\n", what);
    std::abort();
  }
}

}  // namespace coldshard::fuzz
