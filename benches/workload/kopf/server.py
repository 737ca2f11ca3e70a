"""Hands requests to kopf at the benchmark's paths. kopf's own server has a path for each handler."""

import asyncio
import os
import ssl
from functools import partial

import kopf
from aiohttp import web
from kopf._core.intents.causes import WebhookType


async def review(dispatch, reason, request):
    answer = await dispatch(await request.json(), headers=dict(request.headers), reason=reason)
    if messages := answer["response"].pop("warnings", None):
        answer["response"]["status"]["message"] = "; ".join(messages)
    return web.json_response(answer)


async def healthy(_):
    return web.Response(text="ok")


async def serve(dispatch):
    port, token = int(os.environ["PORT"]), os.environ["TOKEN"]
    app = web.Application()
    app.router.add_get("/healthz", healthy)
    app.router.add_post(f"/validate/{token}", partial(review, dispatch, WebhookType.VALIDATING))
    app.router.add_post(f"/mutate/{token}", partial(review, dispatch, WebhookType.MUTATING))
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(os.environ["CERT"], os.environ["KEY"])
    runner = web.AppRunner(app, handle_signals=False, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
        yield kopf.WebhookClientConfig(url=f"https://127.0.0.1:{port}")
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
