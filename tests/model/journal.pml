/* storage/journal/migrations.cc. A session has at most one open migration, which is its newest. */

mtype:MigrationState = { LEASED, COPYING, SEALED, FINALIZED, PUBLISHED, PURGED, ABANDONED };

typedef Journal {
  byte id;
  byte epoch;
  mtype:Direction direction;
  byte generation;
  mtype:MigrationState state = PURGED;
  bool outcome; /* It is to be unwound. */
  byte location /* The generation on the shard, or 0 for the root. */
}
Journal journal;

#define Open (journal.state != PURGED && journal.state != ABANDONED)
#define Undecided(state) (state == LEASED || state == COPYING || state == SEALED)

inline Acquire(move, state) {
  journal.epoch++;
  move.id = journal.id;
  move.epoch = journal.epoch;
  move.direction = journal.direction;
  move.generation = journal.generation;
  state = journal.state
}

inline Begin(move, state) {
  journal.id++;
  journal.epoch = 0;
  journal.direction = (journal.location == 0 -> ARCHIVE : (deleted -> DISCARD : RESTORE));
  journal.generation = (journal.location == 0 -> journal.id : journal.location);
  journal.state = LEASED;
  journal.outcome = false;
  Acquire(move, state)
}

/* The compare-and-swap. */
#define Holds(move, state) \
  (journal.id == move.id && journal.state == state && journal.epoch == move.epoch)

inline Advance(move, state, next) {
  if
  :: Holds(move, state) ->
     status = OK;
     state = next;
     journal.state = next;
     if
     :: next == PUBLISHED -> journal.location = (move.direction == ARCHIVE -> move.generation : 0)
     :: else
     fi
  :: else -> status = STALE_EPOCH
  fi
}

inline Save(move, state, unwinds) {
  if
  :: Holds(move, state) -> status = OK; journal.outcome = unwinds
  :: else -> status = STALE_EPOCH
  fi
}
