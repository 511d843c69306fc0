#include <zstd.h>

#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "base/text.h"
#include "storage/codec/chunk.h"
#include "storage/codec/session_hash.h"
#include "storage/codec/token.h"
#include "storage/sql/utf16.h"
#include "tests/support/forged_chunk.h"
#include "tests/support/matchers.h"

namespace coldshard {
namespace {

using namespace std::string_view_literals;

constexpr Generation kGeneration{7};
const Layout kLayout{{"t", {{"a"}, {"b"}}, {"rowid"}}, {"u", {{"a"}, {"b"}}, {"rowid"}}};

const std::vector<Value> kAwkward{Value{},
                                  Value::Text("NULL"),
                                  Value::Text(""),
                                  Value::Blob(""),
                                  Value::Integer(1),
                                  Value::Real(1.0),
                                  Value::Text("1"),
                                  Value::Blob("1"),
                                  Value::Integer(0),
                                  Value::Real(0.0),
                                  Value::Real(-0.0),
                                  Value::Real(0.1 + 0.2),
                                  Value::Real(0.3),
                                  Value::Real(INFINITY),
                                  Value::Integer(INT64_MIN),
                                  Value::Integer(INT64_MAX),
                                  Value::Text("a\0b"sv),
                                  Value::Text("\xff\xfe"),
                                  Value::Text("ab"),
                                  Value::Text("c"),
                                  Value::Text("a"),
                                  Value::Text("bc"),
                                  Value::Text("0f8fad5b-d9cb-469f-a165-70867728950e"),
                                  Value::Text("0F8FAD5B-D9CB-469F-A165-70867728950E"),
                                  Value::Blob("0f8fad5b-d9cb-469f-a165-70867728950e"),
                                  Value::Text("0f8fad5b-d9cb-469f-a165-7086772895-e")};

void AddRow(RowRun& run, const Value& a, const Value& b) {
  PutValue(a, run.content_buffer());
  PutValue(b, run.content_buffer());
  PutValue(Value::Integer(std::ssize(run)), run.side_buffer());
  run.EndRow();
}

std::string HashOf(size_t table, const Value& a, const Value& b) {
  RowRun run(table);
  AddRow(run, a, b);
  SessionHasher hasher(kLayout);
  hasher.Add(run);
  return hasher.Finish().hash;
}

std::vector<RowRun> RandomRuns(std::mt19937& random) {
  std::vector<RowRun> runs{RowRun(0), RowRun(1)};
  for (RowRun& run : runs) {
    for (size_t rows = 1 + random() % 40; rows > 0; --rows) {
      AddRow(run, kAwkward[random() % kAwkward.size()], kAwkward[random() % 3 + 22]);
    }
  }
  return runs;
}

Chunk Forge(const std::string& plain, int64_t row_count) {
  return WithChecksum({.row_count = row_count, .data = Compressed(plain)}, EncodeLayout(kLayout),
                      kGeneration);
}

TEST(SessionHash, TellsEveryValueTypeBoundaryAndTableApart) {
  std::set<std::string> hashes;
  for (const Value& a : kAwkward) {
    for (const Value& b : kAwkward) {
      hashes.insert(HashOf(0, a, b));
      hashes.insert(HashOf(1, a, b));
    }
  }
  EXPECT_EQ(hashes.size(), 2 * kAwkward.size() * kAwkward.size());
}

TEST(Chunks, GiveBackExactlyWhatWentIn) {
  std::mt19937 random(1);
  ChunkEncoder encoder(3);
  ChunkDecoder decoder;
  for (int round = 0; round < 300; ++round) {
    const std::vector<RowRun> runs = RandomRuns(random);
    const Chunk chunk = encoder.Encode(runs, kLayout, kGeneration, round).value();
    const ChunkDecoder::Rows rows =
        decoder.Decode(chunk, EncodeLayout(kLayout), kGeneration).value();
    ASSERT_EQ(*rows.layout, kLayout);
    ASSERT_EQ(rows.runs.size(), 2);
    for (size_t table = 0; table < 2; ++table) {
      ASSERT_EQ(rows.runs[table].size(), runs[table].size());
      for (size_t row = 0; row < runs[table].size(); ++row) {
        ASSERT_EQ(rows.runs[table].content(row), runs[table].content(row));
        ASSERT_EQ(rows.runs[table].side(row), runs[table].side(row));
      }
    }
  }
}

TEST(Chunks, AreRefusedIfAnyBitOrTheirPlaceChanges) {
  std::mt19937 random(2);
  const Chunk chunk = ChunkEncoder(3).Encode(RandomRuns(random), kLayout, kGeneration, 10).value();
  const std::string layout = EncodeLayout(kLayout);
  ChunkDecoder decoder;
  for (size_t bit = 0; bit < 8 * chunk.data.size(); ++bit) {
    Chunk flipped = chunk;
    flipped.data[bit / 8] = static_cast<char>(flipped.data[bit / 8] ^ (1 << bit % 8));
    ASSERT_THAT(decoder.Decode(flipped, layout, kGeneration).status(), FailsWith(Reason::kDamaged));
  }
  Chunk moved = chunk;
  moved.first_row = 0;
  EXPECT_THAT(VerifyChunk(moved, layout, kGeneration), FailsWith(Reason::kDamaged));
  EXPECT_THAT(VerifyChunk(chunk, layout, Generation{8}), FailsWith(Reason::kDamaged));
  EXPECT_THAT(VerifyChunk(chunk, EncodeLayout({kLayout[1], kLayout[0]}), kGeneration),
              FailsWith(Reason::kDamaged));
}

TEST(Chunks, ThatAreMalformedInsideAreRefusedOrReadAsTheirStatedSize) {
  std::mt19937 random(3);
  ChunkDecoder decoder;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const Chunk good = ChunkEncoder(1).Encode(RandomRuns(random), kLayout, kGeneration, 0).value();
    std::string plain(1 << 16, '\0');
    plain.resize(ZSTD_decompress(plain.data(), plain.size(), &good.data[1], good.data.size() - 1));
    plain[random() % plain.size()] = static_cast<char>(random());
    const auto rows =
        decoder.Decode(Forge(plain, good.row_count), EncodeLayout(kLayout), kGeneration);
    if (rows.ok()) {
      ASSERT_EQ(std::ssize(rows->runs[0]) + std::ssize(rows->runs[1]), good.row_count);
    } else {
      ASSERT_THAT(rows.status(), FailsWith(Reason::kDamaged));
      ++refused;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST(Chunks, ThatWouldInflateHugelyAreRefused) {
  // One value of 16 MiB, and then "the same again" 100,000 times.
  constexpr size_t kRows = 100'000;
  constexpr size_t kValueBytes = 16 << 20;
  std::string length;
  PutVarint(kValueBytes, length);
  std::string plain;
  for (const uint64_t number : {size_t{0}, kRows, size_t{1}}) {
    PutVarint(number, plain);
  }
  const std::string nulls(kRows, '\0');
  for (const std::string& stream :
       {'\4' + std::string(kRows - 1, '\5'), length, std::string(kValueBytes, 'x'), nulls,
        std::string(), std::string(), nulls, std::string(), std::string()}) {
    PutString(stream, plain);
  }
  EXPECT_THAT(
      ChunkDecoder().Decode(Forge(plain, kRows), EncodeLayout(kLayout), kGeneration).status(),
      FailsWith(Reason::kDamaged));
}

TEST(Chunks, OfALaterVersionAreRefused) {
  const std::string layout = EncodeLayout(kLayout);
  Chunk chunk = Forge("", 0);
  EXPECT_OK(ChunkDecoder().Decode(chunk, layout, kGeneration));
  chunk.data[0] = 2;
  EXPECT_THAT(
      ChunkDecoder().Decode(WithChecksum(chunk, layout, kGeneration), layout, kGeneration).status(),
      FailsWith(Reason::kNewerFormat));
}

TEST(Layouts, RefuseEveryTruncationAndALaterVersion) {
  std::string bytes = EncodeLayout(kLayout);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(DecodeLayout(bytes.substr(0, size)).status(), FailsWith(Reason::kDamaged));
  }
  bytes[0] = 2;
  EXPECT_THAT(DecodeLayout(bytes).status(), FailsWith(Reason::kNewerFormat));
}

TEST(PageTokens, OpenOnlyUnderTheirOwnScopeAndShape) {
  const Tuple scope{Value::Text("one")};
  const Tuple position{Value::Integer(5), Value::Blob("\0"sv)};
  const std::string token = MakeToken(scope, position);
  EXPECT_TRUE(OpenToken(scope, token, 2).value() == position);
  EXPECT_THAT(OpenToken({Value::Text("two")}, token, 2).status(), FailsWith(Reason::kBadPageToken));
  EXPECT_THAT(OpenToken(scope, token, 3).status(), FailsWith(Reason::kBadPageToken));
  for (size_t size = 1; size < token.size(); ++size) {
    EXPECT_THAT(OpenToken(scope, token.substr(0, size), 2).status(),
                FailsWith(Reason::kBadPageToken));
  }
}

TEST(Utf16, EverySequenceOfUnitsComesBack) {
  const std::u16string units{0, u'a', 0xe9, 0xd800, 0xdbff, 0xdc00, 0xdfff, 0xfeff, 0xfffe, 0xffff};
  for (const char16_t a : units) {
    for (const char16_t b : units) {
      for (const char16_t c : units) {
        const std::u16string text{a, b, c};
        ASSERT_TRUE(Wtf8ToUtf16(Utf16ToWtf8(text)) == text) << Hex(Utf16ToWtf8(text));
      }
    }
  }
  EXPECT_EQ(Utf16ToWtf8(u"é😀"), "é😀");
}

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(Printable("é\x1b[2J\n\xff\xc2\x9b"), "é\\x1b[2J\\x0a\\xff\\x9b");
}

}  // namespace
}  // namespace coldshard
