// What every project of one coordinator shares.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "server/coordinator/lease_keeper.h"
#include "server/coordinator/options.h"
#include "storage/journal/journal_db.h"
#include "storage/journal/migrations.h"

namespace coldshard {

struct Context {
  Context(JournalDb& journal_db, std::string owner, const MoveOptions& move_options)
      : journal(journal_db),
        options(move_options),
        migrations(journal_db, std::move(owner), move_options.lease),
        leases(migrations, move_options.lease) {}

  JournalDb& journal;
  const MoveOptions options;
  Migrations migrations;
  LeaseKeeper leases;

  // Told of each attempt as it ends, with OK for one that completed its migration.
  std::function<void(const Migration&, const absl::Status&)> on_attempt = [](const auto&,
                                                                             const auto&) {};
};

}  // namespace coldshard
