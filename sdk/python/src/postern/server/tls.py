"""The rule for every gRPC hop: mutual TLS, unless it stays on loopback or the user waives it."""

import asyncio
import codecs
import logging
import ssl
from pathlib import Path
from typing import NamedTuple

from ..errors import InvalidBackend
from .options import Address, Options

# Polling the content sees every way of replacing a file, a Secret volume's symlink swap too.
POLL_SECONDS = 0.5
ALL_THREE = "POSTERN_GRPC_CERT, POSTERN_GRPC_KEY and POSTERN_GRPC_CA"

log = logging.getLogger("postern")


class Pems(NamedTuple):
    cert: bytes
    key: bytes
    ca: bytes


class Identity:
    """This process's certificate and its CA bundle, kept in step with their files."""

    def __init__(self, cert: str, key: str, ca: str) -> None:
        self._paths = cert, key, ca
        self.pems = self._read()
        self.server_context = self._load(self.pems)

    @classmethod
    def of(cls, options: Options) -> "Identity | None":
        cert, key, ca = options.grpc_cert, options.grpc_key, options.grpc_ca
        if cert and key and ca:
            return cls(cert, key, ca)
        if cert or key or ca:
            raise InvalidBackend(f"mutual TLS needs all of {ALL_THREE}")
        return None

    async def keep_fresh(self) -> None:
        """Files that are broken, or only half replaced, leave the last good ones in use."""
        reported = ""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                if (pems := self._read()) != self.pems:
                    context = self._load(pems)
                    # Loading reads the files itself, and they may have changed again.
                    if pems == self._read():
                        self.pems, self.server_context = pems, context
                        log.info("reloaded certificates")
                reported = ""
            except InvalidBackend as error:
                if str(error) != reported:
                    log.warning("keeping the last good certificates", extra={"error": str(error)})
                reported = str(error)

    def _read(self) -> Pems:
        try:
            return Pems(
                *(Path(it).read_bytes().removeprefix(codecs.BOM_UTF8) for it in self._paths)
            )
        except OSError as error:
            raise InvalidBackend(f"cannot read {error.filename}: {error.strerror}") from None

    def _load(self, pems: Pems) -> ssl.SSLContext:
        for path, content in zip(self._paths, pems, strict=True):
            if b"-----BEGIN " not in content:
                is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                problem = "is in UTF-16; save it as UTF-8" if is_wide else "holds no PEM"
                raise InvalidBackend(f"{path} {problem}")
        cert, key, ca = self._paths
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED
        context.set_alpn_protocols(["h2"])
        try:
            context.load_cert_chain(cert, key, password="")
        except OSError as error:
            problem = f"{cert} and {key} are not a certificate and its unencrypted key"
            raise InvalidBackend(f"{problem}: {error}") from None
        try:
            context.load_verify_locations(cadata=pems.ca.decode("ascii", "ignore"))
        except OSError as error:
            raise InvalidBackend(f"{ca} is not a CA bundle: {error}") from None
        return context


def require_plain_allowed(address: Address, options: Options) -> None:
    if not (address.is_loopback or options.grpc_insecure):
        advice = f"set {ALL_THREE}, or waive it with POSTERN_GRPC_INSECURE"
        raise InvalidBackend(f"{address} is beyond loopback, so it needs mutual TLS: {advice}")
