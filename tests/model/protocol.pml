/* The life of one session: leases, archive, restore, abandon, discard and GC. The names are those
 * of server/coordinator/attempt.cc and storage/store.h.
 *
 * Two coordinators take turns in every possible order. Either may stop after any step, or pause for
 * any time, and the other may take its lease at any moment: no clock is trusted. Any call may
 * arrive again, however late. An operator abandons, the application writes, and GC has no grace
 * period. When nothing else can happen, faults stop, and the open migration must close.
 *
 * It omits:
 * - rehomes, a second shard, and other sessions;
 * - chunks and batches: a session is one value, and each step is one transaction;
 * - writes that get past the fence after Finalize, and so strays and voids;
 * - damage, power loss, files that are replaced, `recover`, backups and the feed;
 * - back-off, poison and freezes: a failed attempt is one that stopped;
 * - expiry and erasure, which are discards on other conditions.
 */

#ifndef MIGRATIONS
#define MIGRATIONS 3 /* At most: archive, restore, and archive again. */
#endif
#ifndef FAULTS
#define FAULTS 2 /* Takeovers and repeated calls, together. */
#endif
#ifndef WRITES
#define WRITES 1
#endif

/* Mistakes that the checker must find. */
#ifndef ABANDON_TARGET_FIRST
#define ABANDON_TARGET_FIRST false
#endif
#ifndef IGNORES_EPOCH
#define IGNORES_EPOCH 0 /* A Step, or EVERY_STEP. */
#endif

#include "stores.pml"
#include "journal.pml"

/* Each names an assertion, which it excuses if it is true. With LOSS_ONLY, the search goes on past
 * lesser harm. */
#ifndef LOSS_ONLY
#define LOSS_ONLY false
#endif
bool nothing_lost, one_owner = LOSS_ONLY, nothing_left_behind = LOSS_ONLY, settles = LOSS_ONLY;

byte faults;
byte calm_attempts; /* Not 0 once faults have stopped. */

/* The call that the network will deliver again. */
mtype:Step late_step;
Move late;

inline Assign(to, from) {
  to.id = from.id;
  to.epoch = from.epoch;
  to.direction = from.direction;
  to.generation = from.generation;
  to.hash = from.hash
}

Move none;

inline GoOnOrStop() {
  if
  :: status == OK
  :: status == SESSION_CHANGED && Undecided(state) -> goto save_and_unwind
  :: status == PAST_POINT_OF_NO_RETURN -> goto go_forward
  :: calm_attempts == 0 -> goto stop /* A crash, or a reply that was lost. */
  :: else -> goto stop
  fi
}

#define Call(step)                                                       \
  atomic {                                                               \
    if                                                                   \
    :: faults < FAULTS && late_step == 0 && calm_attempts == 0 ->        \
       faults++; late_step = k##step; Assign(late, move)          \
    :: true                                                              \
    fi;                                                                  \
    d_step { step(move) };                                               \
    GoOnOrStop()                                                         \
  }

#define Record(next) atomic { d_step { Advance(move, state, next) }; GoOnOrStop() }

/* The two are alike, so the second need start only while the first is at work. */
bool first_at_work;
#define IsNext (_pid == 0 || first_at_work)

active [2] proctype Coordinator() {
  Move move;
  mtype:MigrationState state;
  mtype:Status status;
  bool finalized;

end:
  atomic {
    if
    :: IsNext && !Open && journal.id < MIGRATIONS && calm_attempts == 0 ->
       first_at_work = true;
       Begin(move, state);
       goto copy_and_finalize
    :: IsNext && Open && faults < FAULTS && calm_attempts == 0 ->
       faults++;
       if
       :: journal.outcome = true /* The operator's abandon. */
       :: true
       fi
    :: IsNext && Open && timeout && calm_attempts <= 2 ->
       /* One to unwind or find that it is too late to, and one to go forward. */
       calm_attempts++;
       assert(calm_attempts <= 2 || settles)
    fi;
    first_at_work = true;
    Acquire(move, state);
    if
    :: journal.outcome -> goto abandon
    :: else
    fi
  }

  /* Attempt::TakeOver */
  Call(InspectSource);
  if
  :: atomic { finalized && Undecided(state) -> finalized = false }; Record(FINALIZED)
  :: atomic { else -> finalized = false }
  fi;
  if
  :: state == FINALIZED -> Record(PUBLISHED)
  :: else
  fi;
  Call(InspectTarget);
  if
  :: state == PUBLISHED -> goto purge
  :: else -> Record(LEASED)
  fi;

copy_and_finalize:
  Call(Prepare);
  Record(COPYING); /* By way of PREPARED. */
  Call(Copy);
  Call(Hash);
  Call(Seal);
  Record(SEALED);
  Call(Finalize);
  Record(FINALIZED);
  Record(PUBLISHED);

purge:
  Call(Activate);
  Call(Purge);
  Record(PURGED);
  goto stop;

save_and_unwind:
  skip;
  atomic { d_step { Save(move, state, true) }; GoOnOrStop() }

abandon:
#if ABANDON_TARGET_FIRST
  Call(AbandonTarget);
  Call(AbandonSource);
#else
  Call(AbandonSource);
  Call(AbandonTarget);
#endif
  Record(ABANDONED);
  goto stop;

go_forward:
  skip;
  d_step { Save(move, state, false) }

stop:
  atomic {
    Assign(move, none);
    state = 0;
    status = 0;
    finalized = false;
    first_at_work = first_at_work && _pid != 0;
    goto end
  }
}

active proctype Network() {
  mtype:Status status;
  bool finalized;

end:
  d_step {
    late_step != 0;
    if
    :: late_step == kInspectSource -> InspectSource(late)
    :: late_step == kInspectTarget -> InspectTarget(late)
    :: late_step == kPrepare -> Prepare(late)
    :: late_step == kCopy -> Copy(late)
    :: late_step == kHash -> Hash(late)
    :: late_step == kSeal -> Seal(late)
    :: late_step == kFinalize -> Finalize(late)
    :: late_step == kActivate -> Activate(late)
    :: late_step == kPurge -> Purge(late)
    :: late_step == kAbandonSource -> AbandonSource(late)
    :: late_step == kAbandonTarget -> AbandonTarget(late)
    fi;
    Assign(late, none);
    late_step = 0;
    status = 0;
    finalized = false
  }
}

active proctype Application() {
  byte writes;

end:
  do
  :: atomic {
       writes < WRITES && !HasLeft && !deleted;
       writes++;
       acknowledged = 1 + writes;
       root_rows = acknowledged;
       if
       :: marker == LEAVING -> marker = CHANGED
       :: true /* Blob I/O fires no trigger. */
       fi
     }
  :: d_step { writes < WRITES && journal.location != 0 && !Open && !deleted; writes++; deleted = true }
  :: d_step { deleted; deleted = false } /* The anchor comes back. */
  od
}

/* DropSpares and JudgeSpare, each of whose questions is a call of its own. */
active proctype Collector() {
  byte spare;

end:
  do
  :: atomic {
       if
       :: copies[1].state == SUPERSEDED -> spare = 1
       :: copies[2].state == SUPERSEDED -> spare = 2
       fi;
       !Open /* MayCollect */
     }
     d_step {
       if
       :: IsGarbage(spare) -> DropCopy(spare)
       :: else
       fi;
       spare = 0
     }
  od
}

/* What tests/audit checks of the real files. */
#define Served(id) (copies[id].state >= COPY_SEALED && copies[id].state <= RELEASED)

active proctype Audit() {
end:
  atomic {
    if
    :: (HasLeft -> !Served(generation) || copies[generation].rows != acknowledged
                 : root_rows != acknowledged) -> assert(nothing_lost)
    :: journal.location != 0 && (!HasLeft || generation != journal.location) ->
       assert(one_owner)
    :: !Open && (marker != 0 && (journal.location == 0 || root_rows != 0) ||
                 Unowned(1) || Unowned(2) || Unowned(3)) -> assert(nothing_left_behind)
    fi
  }
}
