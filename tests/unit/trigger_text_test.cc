#include "storage/root/trigger_text.h"

#include <gtest/gtest.h>

namespace coldshard {
namespace {

TEST(TriggerText, IsTakenApartDespiteKeywordsInNamesStringsAndComments) {
  const TriggerText trigger =
      ParseTrigger(R"(CREATE TRIGGER "on delete" AFTER INSERT ON [begin] -- BEGIN
    FOR EACH ROW WHEN new.begin <> 'BEGIN;' AND CASE WHEN 1 THEN 1 END /* ; */ BEGIN
      INSERT OR REPLACE INTO "a ""b""" VALUES ('it''s; fine');
      UPDATE OR IGNORE c SET x = 1;
      DELETE FROM `d`;
      SELECT RAISE(ABORT, 'no');
    END)");
  EXPECT_TRUE(trigger.on_insert);
  EXPECT_FALSE(trigger.on_delete);
  EXPECT_EQ(trigger.heading, "AFTER INSERT ON [begin] -- BEGIN\n    FOR EACH ROW");
  EXPECT_EQ(trigger.condition, "new.begin <> 'BEGIN;' AND CASE WHEN 1 THEN 1 END");
  ASSERT_EQ(trigger.statements.size(), 4);
  EXPECT_EQ(trigger.statements[0].target, "a \"b\"");
  EXPECT_EQ(trigger.statements[1].target, "c");
  EXPECT_EQ(trigger.statements[2].sql, "DELETE FROM `d`;");
  EXPECT_EQ(trigger.statements[2].target, "d");
  EXPECT_EQ(trigger.statements[3].target, "");
}

TEST(TriggerText, AnUpdateTriggerIsNeitherKind) {
  const TriggerText trigger = ParseTrigger(
      "CREATE TRIGGER t UPDATE OF a ON b BEGIN DELETE FROM c; INSERT INTO c VALUES (1); END");
  EXPECT_FALSE(trigger.on_insert || trigger.on_delete);
  EXPECT_EQ(trigger.condition, "");
}

}  // namespace
}  // namespace coldshard
