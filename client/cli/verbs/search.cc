#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

constexpr int64_t kLargestPage = 10'000;

struct SearchArguments {
  std::string query;
  std::vector<std::string> session;
  int64_t limit = 20;
};

std::string DescribeHit(const v1::SearchHit& hit) {
  std::string snippet = hit.snippet();
  std::ranges::replace_if(snippet, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&snippet);
  return fmt::format("{}  {}  {}", FormatKey(hit.session()), hit.table(), snippet);
}

void Remark(const std::string& line) { std::fputs((Printable(line) + '\n').c_str(), stderr); }

absl::Status SearchAndShow(Context& context, const SearchArguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  SearchOptions options{.allow_partial = true};
  if (!arguments.session.empty()) {
    options.session = KeyOf(arguments.session);
  }
  absl::Status failure;
  std::set<std::string> warned;
  std::string token;
  int64_t left = arguments.limit == 0 ? INT64_MAX : arguments.limit;
  do {
    ASSIGN_OR_RETURN(const v1::SearchResponse page,
                     client.Search(arguments.query, options,
                                   static_cast<int>(std::min(left, kLargestPage)), token));
    for (const v1::SearchHit& hit : page.hits()) {
      RETURN_IF_ERROR(context.console().Show(hit, {DescribeHit(hit)}));
    }
    for (const v1::ShardAnswer& shard : page.shards()) {
      if (shard.has_failure() && failure.ok()) {
        failure = Annotate(FromProto(shard.failure()), "the results are incomplete");
        warned.insert(shard.shard());
      } else if ((shard.has_failure() || !shard.warning().empty()) &&
                 warned.insert(shard.shard()).second) {
        Remark(fmt::format("warning: shard {}: {}", shard.shard(),
                           shard.has_failure() ? "it failed too" : shard.warning()));
      }
    }
    left -= page.hits_size();
    token = page.next_page_token();
  } while (left > 0 && !token.empty());
  if (!token.empty() && !context.console().json()) {
    Remark("There are more hits: raise --limit, or give --limit 0 for all.");
  }
  return failure;
}

}  // namespace

Verb SearchVerb() {
  auto arguments = std::make_shared<SearchArguments>();
  return {"search",
          "Find rows by their words, in every tier",
          {{"QUERY", &arguments->query, "Words, or an FTS5 query"},
           {"--session KEY", &arguments->session, "Only this session: a word for each key column"},
           {"--limit N", &arguments->limit, "Stop after this many hits (20); 0 for all"}},
          [arguments](Context& context) { return SearchAndShow(context, *arguments); }};
}

}  // namespace coldshard::cli
