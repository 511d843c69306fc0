# model_test(NAME holds|ASSERTION -DNAME=VALUE...). scripts/soak searches with larger bounds.
function(model_test name)
  add_test(NAME Model.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${ARGN})
  set_tests_properties(Model.${name} PROPERTIES TIMEOUT 300 LABELS model)
endfunction()

model_test(HoldsForTwoMovesAndTwoFaults holds -DMIGRATIONS=2 -DFAULTS=2)
model_test(HoldsForThreeMovesAndOneFault holds -DMIGRATIONS=3 -DFAULTS=1)
model_test(FindsTheLossIfAbandonDropsTheTargetFirst
  nothing_lost -DMIGRATIONS=1 -DLOSS_ONLY -DABANDON_TARGET_FIRST)
model_test(FindsTheLossIfTheStoresIgnoreTheEpoch
  nothing_lost -DMIGRATIONS=1 -DLOSS_ONLY -DIGNORES_EPOCH=EVERY_STEP)
model_test(FindsTheFenceLeftIfPrepareIgnoresTheEpoch
  nothing_left_behind -DMIGRATIONS=1 -DIGNORES_EPOCH=kPrepare)
model_test(FindsTheRestoreStuckIfPurgeIgnoresTheEpoch settles -DMIGRATIONS=2 -DIGNORES_EPOCH=kPurge)
