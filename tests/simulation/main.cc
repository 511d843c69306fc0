// Runs seeds, prints what happened in them all, and exits 1 if any has a finding.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "tests/simulation/simulation.h"

int main(int argc, char** argv) {
  namespace sim = coldshard::simulation;
  uint64_t first = 1;
  uint64_t seeds = 1;
  bool trace = false;
  sim::Bug bug = sim::Bug::kNone;
  CLI::App app("The seeded simulation of a coldshard project");
  app.add_option("--first", first, "The first seed");
  app.add_option("--seeds", seeds, "How many to run");
  app.add_flag("--trace", trace, "Print every call, commit and fault");
  app.add_option("--plant", bug, "Plant the Nth bug of report.h, which seeds should then find");
  CLI11_PARSE(app, argc, argv);

  std::map<std::string, int64_t> counts{{"seeds failed", 0}};
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    const sim::Report report = sim::Simulate(seed, bug);
    for (size_t i = 0; trace && i < report.trace.size(); ++i) {
      fmt::print(stderr, "{}\n", report.trace[i]);
    }
    for (const std::string& finding : report.findings) {
      fmt::print(stderr, "seed {}: {}\n", seed, finding);
    }
    for (const auto& [event, count] : report.counts) {
      counts[event] += count;
    }
    ++counts[report.findings.empty() ? "seeds passed" : "seeds failed"];
  }
  for (const auto& [event, count] : counts) {
    fmt::print("{}\t{}\n", count, event);
  }
  return counts["seeds failed"] == 0 ? 0 : 1;
}
