"""A commit stores a short checksum of each property that it writes. A value without one is someone else's."""

import zlib

import msgspec

from kgwork._graph.values import Properties, Value

CHECKSUMS = "kgwork_checksums"
_encode = msgspec.json.Encoder(enc_hook=repr).encode


def checksum(name: str, value: Value) -> str:
    return f"{zlib.crc32(_encode((name, value))):08x}"


def rechecked(stored: Properties, edits: Properties) -> Properties:
    """The further edit by which a forget's edits to what a commit wrote do not pass for a person's."""
    if not isinstance(listed := stored.get(CHECKSUMS), str):
        return {}
    new = {
        checksum(name, stored[name]): "" if value is None else checksum(name, value)
        for name, value in edits.items()
        if name in stored
    }
    after = " ".join(filter(None, (new.get(old, old) for old in listed.split())))
    return {} if after == listed else {CHECKSUMS: after}
