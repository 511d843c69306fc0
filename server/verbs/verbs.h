// The verbs that need the server's own code. client/cli/verbs.h has the rest.
#pragma once

#include "client/cli/command_line.h"

namespace coldshard {

cli::Verb DemoVerb();
cli::Verb HealthVerb();
cli::Verb InitVerb();
cli::Verb MoveJournalVerb();
cli::Verb ServeVerb();

}  // namespace coldshard
