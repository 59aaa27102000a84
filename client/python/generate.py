"""Writes tollkeeper/api.binpb and _api_pb2.pyi from proto/. Run it as `make python-api`.

Modules from protoc refuse a Protobuf runtime older than themselves, and Airflow pins old ones. So
the package holds the API's descriptor instead, which every runtime reads.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"
HEADER = "# Generated from proto/ by `make python-api`. Do not edit.\n"


def protoc(*arguments: str | Path) -> None:
    subprocess.run(["protoc", *arguments], check=True)


def generate(out: Path, scratch: Path) -> None:
    described = scratch / "descriptors"
    sources = sorted(PROTO.glob("tollkeeper/v1/*.proto"))
    protoc("-I", PROTO, "--include_imports", "-o", described, *sources)
    files = descriptor_pb2.FileDescriptorSet.FromString(described.read_bytes()).file
    standard = [file for file in files if file.package != "tollkeeper.v1"]

    # One file in place of many, so that one module holds every name.
    api = descriptor_pb2.FileDescriptorProto(
        name="api.proto",
        package="tollkeeper.v1",
        syntax="proto3",
        dependency=[file.name for file in standard],
    )
    for file in files:
        if file.package == api.package:
            api.message_type.extend(file.message_type)
            api.enum_type.extend(file.enum_type)
            api.service.extend(file.service)
    (out / "api.binpb").write_bytes(api.SerializeToString(deterministic=True))

    described.write_bytes(
        descriptor_pb2.FileDescriptorSet(file=[*standard, api]).SerializeToString()
    )
    protoc(f"--descriptor_set_in={described}", f"--pyi_out={scratch}", api.name)
    (out / "_api_pb2.pyi").write_text(HEADER + (scratch / "api_pb2.pyi").read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=HERE / "src/tollkeeper")
    with tempfile.TemporaryDirectory() as folder:
        generate(parser.parse_args().out, Path(folder))
