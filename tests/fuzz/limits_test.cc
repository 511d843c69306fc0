// Input past a limit is refused by a process that has little memory and little processor time.
#include <sys/resource.h>

#include <cstdlib>

#include "storage/codec/token.h"
#include "storage/feed/cursor.h"
#include "storage/search/query_text.h"
#include "storage/storage_options.h"
#include "tests/support/forged_chunk.h"
#include "tests/support/matchers.h"

namespace coldshard {
namespace {

constexpr Generation kGeneration{7};

// Exits with 0 if `parse` fails for `reason`. The kernel ends a parse that goes past either cap.
[[noreturn]] void ParseUnderCaps(Reason reason, absl::FunctionRef<absl::Status()> parse) {
  constexpr rlimit kMemory{128 * kMiB, 128 * kMiB};
  constexpr rlimit kSeconds{2, 2};
  const bool capped =
      setrlimit(RLIMIT_DATA, &kMemory) == 0 && setrlimit(RLIMIT_CPU, &kSeconds) == 0;
  std::_Exit(capped && Is(parse(), reason) ? 0 : 1);
}

void ExpectRefused(Reason reason, absl::FunctionRef<absl::Status()> parse) {
  EXPECT_EXIT(ParseUnderCaps(reason, parse), testing::ExitedWithCode(0), "");
}

void ExpectRefused(const Chunk& chunk, size_t columns = 1) {
  const std::string layout = EncodeLayout({{"t", std::vector<ColumnLayout>(columns), {}}});
  const Chunk forged = WithChecksum(chunk, layout, kGeneration);
  ExpectRefused(Reason::kDamaged,
                [&] { return ChunkDecoder().Decode(forged, layout, kGeneration).status(); });
}

// The start of a zstd frame (RFC 8878) that says it holds `bytes`.
std::string FrameHeader(uint64_t bytes) {
  std::string data = "\x01\x28\xb5\x2f\xfd\xe0";
  PutFixed64(bytes, data);
  return data;
}

std::string RunHeader(size_t rows, size_t content_bytes) {
  std::string plain(1, '\0');
  PutVarint(rows, plain);
  PutVarint(content_bytes, plain);
  return plain;
}

TEST(Limits, AChunkThatReallyInflatesToSixteenGibibytes) {
  constexpr uint64_t kBlocks = 128 * kKiB;
  std::string data = FrameHeader(kBlocks * 128 * kKiB);
  for (uint64_t block = 1; block <= kBlocks; ++block) {
    data.append(block < kBlocks ? "\x02\x00\x10x" : "\x03\x00\x10x", 4);  // 128 KiB of one byte.
  }
  ExpectRefused({.row_count = 1, .bytes = 1, .data = data});
}

TEST(Limits, ATinyChunkThatClaimsToBeAsLargeAsIsAllowed) {
  ExpectRefused({.row_count = 1, .bytes = kMaxRowBytes, .data = FrameHeader(kMaxRowBytes)});
}

TEST(Limits, AChunkThatRepeatsALargeValueMoreOftenThanItSays) {
  constexpr size_t kRows = 100'000;
  std::string length;
  PutVarint(kMiB, length);
  std::string plain = RunHeader(kRows, 2 * kMiB);
  for (const std::string& stream :
       {'\4' + std::string(kRows - 1, '\5'), length, std::string(kMiB, 'x')}) {
    PutString(stream, plain);
  }
  ExpectRefused({.row_count = kRows, .bytes = 2 * kMiB, .data = Compressed(plain)});
}

TEST(Limits, AChunkOfAMillionWideRowsThatHaveNoValues) {
  const std::string plain =
      RunHeader(kMaxChunkRows, kMaxRowBytes) + std::string(kMaxChunkRows, '\0');
  ExpectRefused({.row_count = kMaxChunkRows, .bytes = kMaxRowBytes, .data = Compressed(plain)},
                2000);
}

TEST(Limits, ALayoutOfMillionsOfTables) {
  std::string layout = "\1";
  PutString(std::string(8 * kMiB, '\0'), layout);
  ExpectRefused(Reason::kDamaged, [&] { return DecodeLayout(layout).status(); });
}

TEST(Limits, APageTokenOfMillionsOfValues) {
  const std::string token = MakeToken({}, Tuple(std::string(8 * kMiB, '\0')));
  ExpectRefused(Reason::kBadPageToken, [&] { return OpenToken({}, token, 4).status(); });
}

TEST(Limits, AFeedCursorOfMillionsOfTables) {
  const std::string nulls(8 * kMiB, '\0');
  const std::string token =
      MakeToken({Value::Text("feed")}, {{}, {}, {}, {}, {}, Value::Blob(nulls)});
  ExpectRefused(Reason::kBadPageToken, [&] { return DecodeCursor(token).status(); });
}

TEST(Limits, AQueryThatIsTooLongOrTooDeep) {
  ScratchIndex index = ScratchIndex::Make({"unicode61", {{"t", {"body"}}}}).value();
  for (const std::string& query : {std::string(8 * kMiB, 'a'), std::string(2000, '(') + "a"}) {
    ExpectRefused(Reason::kLimitExceeded, [&] { return PrepareQuery(index, query).status(); });
  }
}

}  // namespace
}  // namespace coldshard
