#include <cstdint>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/target.h"

// Adds the seeds to the corpus, if the last argument is its folder.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (std::filesystem::is_directory(corpus)) {
    int number = 0;
    for (const std::string& seed : coldshard::fuzz::Seeds()) {
      std::ofstream(corpus / ("seed-" + std::to_string(++number)), std::ios::binary) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  coldshard::fuzz::Run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
