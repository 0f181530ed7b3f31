"""Writes Avro, Protobuf and JSON Schema records with Confluent's Python client, for the Go tests to read.

    pip install "confluent-kafka[avro,protobuf,json,schemaregistry]" grpcio-tools
    python scripts/registry_fixtures.py > ingest/registry/testdata/confluent.json
"""

import base64
import importlib
import json
import sys
import tempfile
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from grpc_tools import protoc

WHEN = datetime(2026, 1, 5, 10, tzinfo=UTC)
PROTO = """syntax = "proto3";
package calls;
import "google/protobuf/timestamp.proto";
message Call { int64 src = 1; string dst = 2; google.protobuf.Timestamp time = 3; }
message Click { uint32 user_id = 1; uint32 item_id = 2; double ts = 3; repeated float features = 4; }
"""
PARTY = {"type": "record", "name": "Party", "namespace": "calls", "fields": [{"name": "id", "type": "string"}]}
CALL = {
    "type": "record",
    "name": "Call",
    "fields": [
        {"name": "src", "type": ["null", "long"]},
        {"name": "dst", "type": "string"},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "weight", "type": ["null", "double"]},
        {"name": "via", "type": ["null", "calls.Party"]},
    ],
}

# What a registry would answer, by path.
answers: dict[str, dict[str, Any]] = {}


class Registry(BaseHTTPRequestHandler):
    """Just enough of a schema registry for the client to register with."""

    def do_POST(self) -> None:
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if schema.get("schemaType") == "PROTOBUF":
            # The client sends a descriptor, and a registry answers with its text.
            schema["schema"] = PROTO
        subject, number = self.path.split("?")[0].split("/")[2], len(answers) // 2 + 1
        answer = {**schema, "id": number, "subject": subject, "version": 1}
        answers[f"/schemas/ids/{number}"] = answers[f"/subjects/{subject}/versions/1"] = answer
        self.reply(200, answer)

    def do_GET(self) -> None:
        answer = answers.get(self.path.split("?")[0])
        self.reply(200 if answer else 404, answer or {"error_code": 40401, "message": "not found"})

    def reply(self, status: int, body: dict[str, Any]) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def write_records(client: SchemaRegistryClient) -> dict[str, bytes | None]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "calls.proto").write_text(PROTO)
        protoc.main(["protoc", f"-I{folder}", f"-I{files('grpc_tools') / '_proto'}", f"--python_out={folder}", "calls.proto"])
        sys.path.append(folder)
        calls = importlib.import_module("calls_pb2")
    client.register_schema("party", Schema(json.dumps(PARTY), "AVRO"))
    avro = Schema(json.dumps(CALL), "AVRO", [SchemaReference("calls.Party", "party", 1)])
    writers: dict[str, tuple[Any, Any]] = {
        "avro": (AvroSerializer(client, avro), {"src": 2**53 + 1, "dst": "Zoë", "time": WHEN, "weight": None, "via": {"id": "x"}}),
        "protobuf-first": (ProtobufSerializer(calls.Call, client), calls.Call(src=0, dst="Zoë", time=WHEN)),
        "protobuf-second": (ProtobufSerializer(calls.Click, client), calls.Click(user_id=5, item_id=5, ts=1767607200, features=[1.5])),
        "json": (JSONSerializer('{"title":"Call","type":"object"}', client), {"src": "a", "dst": "b", "time": WHEN.isoformat()}),
    }
    return {name: write(value, SerializationContext(name, MessageField.VALUE)) for name, (write, value) in writers.items()}


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Registry)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    records = write_records(SchemaRegistryClient({"url": f"http://127.0.0.1:{server.server_port}"}))
    encoded = {name: base64.b64encode(record or b"").decode() for name, record in records.items()}
    print(json.dumps({"answers": answers, "records": encoded}, indent=1))


if __name__ == "__main__":
    main()
