"""Finds the changes to Protobuf files that would break a client, or a stored record."""

import subprocess
import tempfile
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from support.daemon import ROOT


def descriptors():
    """The API and the store's records, as they are now."""
    api = sorted(path.relative_to(ROOT / "proto") for path in ROOT.glob("proto/**/*.proto"))
    stored = ["server/core/records.proto", "server/core/version.proto"]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "descriptors")
        command = ["protoc", "-I", "proto", "-I", ".", "-o", out, *api, *stored]
        subprocess.run(command, check=True, cwd=ROOT)
        return FileDescriptorSet.FromString(out.read_bytes())


def promises(files):
    """All that a program may rely on, a line each. Names count, since JSON and code use them."""
    for file in files.file:
        for service in file.service:
            for rpc in service.method:
                sides = (
                    f"{'stream ' * streams}{message}"
                    for streams, message in [
                        (rpc.client_streaming, rpc.input_type),
                        (rpc.server_streaming, rpc.output_type),
                    ]
                )
                yield f"{file.name}: rpc {service.name}.{rpc.name} {' -> '.join(sides)}"
        yield from _declared(f"{file.name}: {file.package}", file.message_type, file.enum_type)


def _declared(scope, messages, enums):
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name} = {value.number}"
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name
        for field in message.field:
            kind = field.type_name or field.Type.Name(field.type)
            group = (
                message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else ""
            )
            label = field.Label.Name(field.label)
            yield f"{name}.{field.name} = {field.number} {label} {kind} {group}"
        yield from _declared(name, message.nested_type, message.enum_type)


def broken(old, new):
    return sorted(set(promises(old)) - set(promises(new)))
