"""Harm that comes to a store's files."""


def flip_a_bit(shard, fraction=0.5):
    """Damages the last chunk of the newest copy."""
    [(copy, first_row, data)] = shard.rows(
        "SELECT copy, first_row, data FROM chunks ORDER BY copy DESC, first_row DESC LIMIT 1")
    damaged = bytearray(data)
    damaged[int((len(data) - 1) * fraction)] ^= 0x10
    shard.rows("UPDATE chunks SET data = ? WHERE copy = ? AND first_row = ?",
               damaged, copy, first_row)


def remove(path):
    for suffix in ["", "-wal", "-shm"]:
        path.with_name(path.name + suffix).unlink(missing_ok=True)
