"""Postern's table of Kubernetes' own kinds and merge keys. proto/cases/README.md describes it."""

import json
from functools import cache
from importlib.resources import files

from .json import Json


@cache
def builtin() -> Json:
    table: Json = json.loads(files("postern.objects").joinpath("kinds.json").read_bytes())
    return table
