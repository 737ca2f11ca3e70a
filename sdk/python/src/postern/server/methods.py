"""The message types of the protocol's methods, from the generated descriptors."""

from functools import cache
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from ..v1 import cluster_pb2, evaluator_pb2, operator_pb2, store_pb2

_SERVICES = {
    name: service
    for module in (cluster_pb2, evaluator_pb2, operator_pb2, store_pb2)
    for name, service in module.DESCRIPTOR.services_by_name.items()
}


@cache
def message_types(method: str) -> tuple[Any, Any]:
    """The request and the response of `SERVICE/METHOD`."""
    service, name = method.split("/")
    found = _SERVICES[service].methods_by_name[name]
    return GetMessageClass(found.input_type), GetMessageClass(found.output_type)
