# shellcheck shell=bash
# For the scripts that try out an installed coldshard. Each defines `coldshard` to run theirs.

# Its messages are noted at once, since a service may begin to sweep at any time after.
make_database() {
  sqlite3 "$1" <"${BASH_SOURCE[0]%/*}/chat.sql" >/dev/null
  before=$(messages "$1")
}

messages() { sqlite3 -readonly "$1" 'SELECT * FROM chat_messages ORDER BY id'; }

# Drains the database, and checks what stayed and what comes back.
drain_and_restore() {
  coldshard sweep --until-drained
  diff <(messages "$1") <(grep -E '^s(3[1-9]|40)-' <<<"$before")
  coldshard verify
  coldshard restore --all
  diff <(messages "$1") - <<<"$before"
}

# Runs a command until it succeeds, for as long as the process $1 lives and at most a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}" &>/dev/null; do
    kill -0 "$1"
    ((SECONDS < deadline))
    sleep 0.1
  done
}
