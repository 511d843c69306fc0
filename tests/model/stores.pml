/* storage/ledger.cc, storage/root/root_store.cc and storage/shard/shard_store.cc. Each step sets
 * its caller's `status`. */

mtype:Step = { kInspectSource, kInspectTarget, kPrepare, kCopy, kHash, kSeal, kFinalize, kActivate,
               kPurge, kAbandonSource, kAbandonTarget };
mtype:Status = { OK, STALE_EPOCH, SESSION_CHANGED, PAST_POINT_OF_NO_RETURN, INTERNAL };
mtype:Direction = { ARCHIVE, RESTORE, DISCARD };
mtype:MarkerState = { LEAVING, CHANGED, ARCHIVED };

/* CopyState, whose order matters. */
#define COPY_COPYING 1
#define COPY_SEALED 2
#define LIVE 3
#define RELEASED 4
#define SUPERSEDED 5

typedef Move {
  byte id;
  byte epoch;
  mtype:Direction direction;
  byte generation;
  byte hash
}

/* A session's rows are one number, which is also their hash. 0 is none. */
byte acknowledged = 1;

/* The root. */
byte root_rows = 1;
mtype:MarkerState marker;
byte generation; /* The marker's. */
bool deleted;    /* The application has deleted the anchor. */

#define HasLeft (marker == ARCHIVED)
#define Marked(move, state) (marker == state && generation == move.generation)

inline RemoveMarker() { marker = 0; generation = 0 }

/* The shard. Without rehomes, a copy's id is its generation. */
typedef Manifest {
  byte state;
  byte rows;
  byte leaving_by
}
Manifest copies[4];

#define copy copies[move.generation]
#define IsReleasedBy(move) (copy.state >= RELEASED && copy.leaving_by == move.id)
#define IsGarbage(id) (copies[id].state == SUPERSEDED)
#define Unowned(id) (copies[id].state != 0 && copies[id].state != SUPERSEDED && journal.location != id)

inline DropCopy(id) { copies[id].state = 0; copies[id].rows = 0; copies[id].leaving_by = 0 }

/* Every migration before `migration` is closed, and so is refused. */
typedef Ledger {
  byte migration;
  byte epoch;
  bool abandoned
}
Ledger ledgers[2];

#define ROOT 0
#define SHARD 1
#define SOURCE (move.direction == ARCHIVE -> ROOT : SHARD)
#define TARGET (move.direction == ARCHIVE -> SHARD : ROOT)

#define Unwinds(step) \
  (step == kInspectSource || step == kInspectTarget || step == kAbandonSource || step == kAbandonTarget)

#define EVERY_STEP 255

/* Ledger::CheckLease */
#define Stale(store, step)                                                             \
  (IGNORES_EPOCH != step && IGNORES_EPOCH != EVERY_STEP &&                             \
   (move.id < ledgers[store].migration ||                                              \
    move.id == ledgers[store].migration &&                                             \
        (move.epoch < ledgers[store].epoch || ledgers[store].abandoned && !Unwinds(step))))

/* A step's transaction. It runs in a d_step, so the first arm that applies is the one taken. Only if
 * it succeeds does the ledger record its lease. */
#define Transact(store, step, body)                                                     \
  status = OK;                                                                          \
  if                                                                                    \
  :: Stale(store, step) -> status = STALE_EPOCH                                         \
  body                                                                                  \
  fi;                                                                                   \
  Admit(move, store, step)

inline Admit(move, store, step) {
  if
  :: status == OK && step != kHash &&
     (move.id > ledgers[store].migration ||
      move.id == ledgers[store].migration && move.epoch >= ledgers[store].epoch) ->
     ledgers[store].abandoned = step == kAbandonSource || step == kAbandonTarget ||
                                ledgers[store].abandoned && ledgers[store].migration == move.id;
     ledgers[store].migration = move.id;
     ledgers[store].epoch = move.epoch
  :: else
  fi
}

#define Archives (move.direction == ARCHIVE)

inline InspectSource(move) {
  Transact(SOURCE, kInspectSource,
  :: else -> finalized = (Archives -> Marked(move, ARCHIVED) : IsReleasedBy(move)))
}

inline InspectTarget(move) { Transact(TARGET, kInspectTarget, :: else) }

inline Prepare(move) {
  Transact(SOURCE, kPrepare,
  :: Archives && marker == 0 -> marker = LEAVING; generation = move.generation
  :: Archives && (generation != move.generation || marker == CHANGED) -> status = SESSION_CHANGED
  :: Archives
  :: copy.state < COPY_SEALED -> status = INTERNAL
  :: copy.state >= RELEASED && !IsReleasedBy(move) -> status = STALE_EPOCH
  :: else -> copy.leaving_by = move.id)
}

inline Copy(move) {
  Transact(TARGET, kCopy,
  :: Archives && copy.state != 0
  :: Archives && Stale(ROOT, kCopy) -> status = STALE_EPOCH
  :: Archives && !Marked(move, LEAVING) -> status = SESSION_CHANGED
  :: Archives -> copy.state = COPY_COPYING; copy.rows = root_rows
  :: move.direction == DISCARD
  :: !Marked(move, ARCHIVED) || copy.state < COPY_SEALED -> status = INTERNAL
  :: else -> root_rows = copy.rows)
}

inline Hash(move) {
  Transact(SOURCE, kHash,
  :: Archives && !Marked(move, LEAVING) -> status = SESSION_CHANGED
  :: else -> move.hash = (Archives -> root_rows : copy.rows))
}

inline Seal(move) {
  Transact(TARGET, kSeal,
  :: Archives && copy.state == 0 -> status = INTERNAL
  :: Archives && copy.rows != move.hash -> status = SESSION_CHANGED
  :: Archives -> copy.state = (copy.state == COPY_COPYING -> COPY_SEALED : copy.state)
  :: !Marked(move, ARCHIVED) -> status = INTERNAL
  :: move.direction == DISCARD -> status = (deleted -> OK : SESSION_CHANGED)
  :: else -> status = (root_rows == move.hash -> OK : INTERNAL))
}

inline Finalize(move) {
  Transact(SOURCE, kFinalize,
  :: Archives && Marked(move, ARCHIVED)
  :: Archives && (!Marked(move, LEAVING) || root_rows != move.hash) -> status = SESSION_CHANGED
  :: Archives -> marker = ARCHIVED
  :: copy.leaving_by != move.id -> status = STALE_EPOCH
  :: else -> copy.state = (copy.state < RELEASED -> RELEASED : copy.state))
}

inline Activate(move) {
  Transact(TARGET, kActivate,
  :: Archives && copy.state < COPY_SEALED -> status = INTERNAL
  :: Archives -> copy.state = (copy.state < LIVE -> LIVE : copy.state)
  :: !Marked(move, ARCHIVED)
  :: move.direction == DISCARD && deleted -> RemoveMarker(); acknowledged = 0
  :: move.direction == DISCARD -> root_rows = copy.rows; RemoveMarker()
  :: root_rows == 0 && acknowledged != 0 -> status = INTERNAL
  :: else -> RemoveMarker())
}

inline Purge(move) {
  Transact(SOURCE, kPurge,
  :: Archives && !Marked(move, ARCHIVED) -> status = INTERNAL
  :: Archives -> root_rows = (root_rows == copy.rows -> 0 : root_rows)
  :: !IsReleasedBy(move) -> status = STALE_EPOCH
  :: else -> copy.state = SUPERSEDED)
}

inline AbandonSource(move) {
  Transact(SOURCE, kAbandonSource,
  :: (Archives -> Marked(move, ARCHIVED) : IsReleasedBy(move)) -> status = PAST_POINT_OF_NO_RETURN
  :: Archives && generation == move.generation -> RemoveMarker()
  :: !Archives && copy.leaving_by == move.id -> copy.leaving_by = 0
  :: else)
}

inline AbandonTarget(move) {
  Transact(TARGET, kAbandonTarget,
  :: Archives && copy.state >= LIVE -> status = PAST_POINT_OF_NO_RETURN
  :: Archives -> DropCopy(move.generation)
  :: !Marked(move, ARCHIVED) -> status = INTERNAL
  :: else -> root_rows = (root_rows == copy.rows -> 0 : root_rows))
}
