"""What a studio's back end does with a world. It reads its token from LEASEHOLD_TOKEN."""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import grpc
from leasehold.v1 import world_pb2 as pb
from leasehold.v1.world_pb2_grpc import WorldStub

CHUNK_HELP = "such as 0,0 or overworld/-3,4"
TRIES = 20
# Longer than the gateway itself waits, so that its reason is heard.
TIMEOUT_SECONDS = 30
IN_DOUBT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class WorldError(Exception):
    """The world did not do what it was asked, or did not say that it had."""


class World:
    def __init__(self, channel: grpc.Channel, token: str | None) -> None:
        self._stub = WorldStub(channel)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def add(self, chunk: str, object_id: int, amount: int) -> int:
        """Adds to an object's value, however many others do so at once, and gives the sum."""
        # A conflict brings the entry that is there, so a guess takes the place of a read.
        expect, content = pb.Expect(untouched=pb.Nothing()), pb.Content()
        for _ in range(TRIES):
            content.value += amount
            change = pb.Change(object=object_id, set=content)
            request = pb.ChangeRequest(chunk=chunk, change=change, expect=expect)
            outcome: pb.Outcome = self._stub.Change(request, metadata=self._metadata, timeout=TIMEOUT_SECONDS)
            if outcome.kind == pb.Outcome.KIND_APPLIED:
                return content.value
            if outcome.kind != pb.Outcome.KIND_CONFLICT:
                # One that timed out may have applied, so another try could add twice.
                raise WorldError(f"{pb.Outcome.Kind.Name(outcome.kind)}: {outcome.reason}")
            if outcome.entries:
                expect, content = pb.Expect(version=outcome.entries[0].version), outcome.entries[0].content
            else:
                expect, content = pb.Expect(untouched=pb.Nothing()), pb.Content()
        raise WorldError(f"others changed it first, {TRIES} times")

    def send(self, address: str, call: object, key: str) -> object:
        """Calls the game's code. Under one key it applies once, so it is safe to repeat when in doubt."""
        request = pb.SendRequest(address=address, json=json.dumps(call), key=key)
        for _ in range(TRIES):
            try:
                reply: pb.SendReply = self._stub.Send(
                    request, metadata=self._metadata, timeout=TIMEOUT_SECONDS
                )
            except grpc.RpcError as error:
                if error.code() not in IN_DOUBT:
                    raise
                time.sleep(1)
                continue
            if reply.HasField("refusal"):
                raise WorldError(reply.refusal)
            return json.loads(reply.json)
        raise WorldError(f"no answer came; send it again later, under the key {key!r}")

    def watch(self, chunk: str) -> Iterator[dict[int, int]]:
        """Gives a chunk's values by object: first as they are, and then after each change."""
        values: dict[int, int] = {}
        frames: Iterator[pb.Frame] = self._stub.Watch(
            iter([pb.Interest(chunk=chunk)]), metadata=self._metadata
        )
        for frame in frames:
            for update in frame.chunks:
                for entry in (*update.snapshot.entries, *update.changes.set):
                    values[entry.object] = entry.content.value
                for object_id in (*update.changes.cleared, *update.changes.expired):
                    values.pop(object_id, None)
                yield dict(values)


def open_channel(url: str) -> grpc.Channel:
    parts = urlsplit(url)
    if parts.scheme == "http":
        return grpc.insecure_channel(parts.netloc)
    if parts.scheme == "https":
        return grpc.secure_channel(parts.netloc, grpc.ssl_channel_credentials())
    raise ValueError("--server must start with http:// or https://")


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="http://127.0.0.1:7701", help="a gateway's API port")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("add", help="add to an object's value")
    add.add_argument("chunk", help=CHUNK_HELP)
    add.add_argument("object", type=int)
    add.add_argument("amount", type=int, help="0 or more")
    grant = commands.add_parser("grant", help="give a player of the demo ore, once for each order")
    grant.add_argument("player")
    grant.add_argument("ore", type=int)
    grant.add_argument("order")
    watch = commands.add_parser("watch", help="print a chunk's values as they change")
    watch.add_argument("chunk", help=CHUNK_HELP)
    return parser.parse_args()


def main() -> None:
    given = read_arguments()
    with open_channel(given.server) as channel:
        world = World(channel, os.environ.get("LEASEHOLD_TOKEN"))
        match given.command:
            case "add":
                print(world.add(given.chunk, given.object, given.amount))
            case "grant":
                print(
                    json.dumps(
                        world.send(f"player/{given.player}", {"grant": {"ore": given.ore}}, given.order)
                    )
                )
            case "watch":
                for values in world.watch(given.chunk):
                    print(json.dumps(values, sort_keys=True), flush=True)


if __name__ == "__main__":
    try:
        main()
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
    except (WorldError, ValueError) as error:
        sys.exit(str(error))
