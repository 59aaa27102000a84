"""Every message and enum of the `tollkeeper.v1` API, for use with `Tollkeeper.call`.

They live in a pool of their own, so they cannot clash with stubs that a program generates itself.
"""

import importlib
from importlib import resources
from typing import TYPE_CHECKING

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

if TYPE_CHECKING:
    from tollkeeper._api_pb2 import *  # noqa: F403

_file = descriptor_pb2.FileDescriptorProto.FromString(
    resources.files("tollkeeper").joinpath("api.binpb").read_bytes()
)
_pool = descriptor_pool.DescriptorPool()
for _name in _file.dependency:
    _module = importlib.import_module(_name.removesuffix(".proto").replace("/", ".") + "_pb2")
    _pool.AddSerializedFile(_module.DESCRIPTOR.serialized_pb)
DESCRIPTOR = _pool.AddSerializedFile(_file.SerializeToString())


def _message_class(descriptor: Descriptor) -> type:
    cls: type = message_factory.GetMessageClass(descriptor)
    for nested in descriptor.nested_types:
        setattr(cls, nested.name, _message_class(nested))
    return cls


for _name, _message in DESCRIPTOR.message_types_by_name.items():
    globals()[_name] = _message_class(_message)
for _name, _enum in DESCRIPTOR.enum_types_by_name.items():
    globals()[_name] = EnumTypeWrapper(_enum)
    globals().update({value.name: value.number for value in _enum.values})
