"""The audit's command judges the real binary's files and its feed."""
from support import audit, chat
from support.replica import enable_feed


def test_it_passes_a_sound_site_and_sees_a_lost_write(site):
    chat.create(site, chat.many(3, 20))
    enable_feed(site)
    site.application("""
        UPDATE messages SET seq = 9e999, body = CAST(x'ff00' AS TEXT) WHERE seq = 1;
        UPDATE messages SET seq = 0.1 + 0.2, body = x'' WHERE seq = 2""")
    site.drain()
    audit.assert_safe(site)
    audit.assert_nothing_lost(site)

    site.twin.run(chat.insert("s000"))
    in_root, in_feed = audit.findings(site, "restored", site.json("feed"))
    assert "table messages differs from the twin; missing: 1" in in_root
    assert "the feed of messages differs from the twin; missing: 1" in in_feed
