"""The generated table of Kubernetes' own kinds and merge keys."""

import json
from functools import cache
from importlib.resources import files

from .json import Json


@cache
def builtin() -> Json:
    table: Json = json.loads(files("postern.objects").joinpath("builtin.json").read_bytes())
    return table
