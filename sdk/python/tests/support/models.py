"""A kind with every sort of field that a definition must express."""

from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

from kubernetes import client as k8s
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from postern import Kind


class Colour(str, Enum):
    RED = "red"
    BLUE = "blue"


class Tree(BaseModel):
    model_config = ConfigDict(extra="allow")
    type: str | None = None
    children: list["Tree"] = []


class Disk(BaseModel):
    model_config = ConfigDict(extra="forbid")
    sort: Literal["disk"]


class Tape(BaseModel):
    sort: Literal["tape"]
    length: int | None = None


class Spec(BaseModel):
    max_size: int = Field(3, gt=0, le=10, alias="maxSize")
    colour: Colour = Colour.RED
    port: int | str = 80
    ratio: int | float | None = None
    cost: Decimal | None = None
    zones: set[str] = set()
    pair: tuple[int, str] | None = None
    labels: dict[Annotated[str, StringConstraints(pattern="^a")], str] = {}
    anything: Any = None
    free: dict[str, Any] | None = None
    tree: Tree | None = None
    tape: Tape = Tape(sort="tape")
    medium: Annotated[Disk | Tape, Field(discriminator="sort")] | None = None
    since: datetime | None = None
    every: timedelta | None = None
    template: k8s.V1PodTemplateSpec | None = None


class Status(BaseModel):
    conditions: list[k8s.V1Condition] = []


class Gadget(BaseModel):
    metadata: k8s.V1ObjectMeta
    spec: Spec
    status: Status = Status()


GADGET = Kind(Gadget, "example.com/v1/Gadget", plural="gadgets")
