#!/usr/bin/env bash
# Writes a conversation and reads it back. Usage: chat.sh unix:data/coldshard.sock
# The service has reflection, so grpcurl needs no proto files.
set -euo pipefail
address=${1:?usage: chat.sh ADDRESS}
key='{"values": [{"text": "from-grpcurl"}]}'

grpcurl -plaintext -d @ "$address" coldshard.v1.SessionService/Write <<JSON
{
  "key": $key,
  "request_id": "grpcurl-greeting",
  "mutations": [
    {"operation": "OPERATION_UPSERT", "table": "chat_sessions",
     "values": {"title": {"text": "Greetings"}}},
    {"operation": "OPERATION_INSERT", "table": "chat_messages",
     "values": {"role": {"text": "user"}, "content": {"text": "Hello from grpcurl"}}}
  ]
}
JSON

grpcurl -plaintext -d "{\"key\": $key, \"table\": \"chat_messages\"}" \
  "$address" coldshard.v1.SessionService/ReadRows
