"""A backend whose bindings do what a test needs, as the object's name and annotations say."""

import asyncio
import json
import os
import time
from pathlib import Path

from postern import Backend, Capability, StoreError, approve, deny

sample = Capability("sample", store=True)
pods = sample.when("Pod")
troubled = sample.when("Pod", name="trouble")


@pods.mutate
def prepend(request):
    request.object["spec"]["containers"].insert(0, {"name": "first"})


@pods.validate
async def trace(request):
    return deny(request.trace["traceparent"]) if request.name == "traced" else approve()


@troubled.validate
def spin(_):
    while True:
        pass


@troubled.validate
async def spin_async(_):
    while True:
        pass


@troubled.validate
def block(_):
    time.sleep(3600)


@troubled.validate
async def block_async(_):
    await asyncio.to_thread(time.sleep, 3600)


@troubled.validate
def leak(request):
    raise ValueError(request.annotation("secret"))


@sample.when("Pod", name="timed").validate
def time_left(request):
    return deny(str(request.time_left))


@sample.when("Pod", name="slow").validate
def slow(_):
    Path("begun").touch()
    while not os.path.exists("released"):
        time.sleep(0.02)
    return deny("finished")


@sample.when("Pod", name="cancelled").mutate
def heed(request):
    Path("heed.begun").touch()
    while not os.path.exists("released"):
        if not request.time_left:
            # Far from the deadline, only a cancellation explains that.
            return Path("heed.stopped").touch() if time.monotonic() < request.deadline else None
        time.sleep(0.02)


@sample.when("Pod", name="cancelled").mutate
async def heed_async(request):
    Path("heed-async.begun").touch()
    try:
        while not os.path.exists("released"):
            await asyncio.sleep(0.02)
    finally:
        if time.monotonic() < request.deadline:
            Path("heed-async.stopped").touch()


@sample.when("Pod", name="cancelled").mutate
def later(_):
    Path("later").touch()


@sample.when("Pod", name="store").validate
async def store(request):
    method, *arguments = json.loads(request.annotation("call"))
    try:
        return deny(json.dumps(await getattr(request.aio.store, method)(*arguments)))
    except StoreError as error:
        return deny(json.dumps(error.code))


@sample.when("Pod", namespace="old").validate
def reading(request):
    for attribute in request.name.split("+"):
        getattr(request, attribute, None)
    return deny("old")


@sample.when("Pod", namespace="old", name="object+strict").validate(strict=True)
def strictly(request):
    return deny(request.object["kind"])


Backend("sample", sample).run()
