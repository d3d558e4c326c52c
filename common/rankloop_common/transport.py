"""How the parts connect: addresses, mutual TLS, and when plain text is allowed."""

import ipaddress
import sys
from typing import Any, Self

import grpc
from pydantic import FilePath, model_validator

from rankloop_common.settings import Settings


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        sys.exit(f"The address {address} should be host:port or unix:/path.")
    return host.strip("[]"), int(port)


def is_local(address: str) -> bool:
    """Whether only this machine can reach it."""
    if address.startswith("unix:"):
        return True
    host, _ = host_and_port(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Transport(Settings):
    """With the three `peer_*` files, the parts prove themselves to each other by TLS.

    A service's certificate must hold its name (`ingest`, `review` or `ranking`) as a DNS name,
    whatever its address is.
    """

    peer_ca_file: FilePath | None = None
    peer_cert_file: FilePath | None = None
    peer_key_file: FilePath | None = None
    allow_plaintext: bool = False
    """Lets a part listen beyond loopback without TLS, where the network itself is private."""

    @model_validator(mode="after")
    def _all_or_none(self) -> Self:
        if len({bool(self.peer_ca_file), bool(self.peer_cert_file), bool(self.peer_key_file)}) > 1:
            names = "RANKLOOP_PEER_CA_FILE, RANKLOOP_PEER_CERT_FILE and RANKLOOP_PEER_KEY_FILE"
            raise ValueError(f"set all of {names}, or none")
        return self

    def check_plaintext(self, address: str, remedy: str) -> None:
        if not (self.allow_plaintext or is_local(address)):
            sys.exit(
                f"Listening on {address} without TLS would send keys and text unencrypted. "
                f"Set {remedy}, or RANKLOOP_ALLOW_PLAINTEXT=true if the network is private."
            )

    def bind(self, server: grpc.Server, address: str) -> None:
        if pems := self._pems():
            ca, cert, key = pems
            mutual = grpc.ssl_server_credentials([(key, cert)], ca, require_client_auth=True)
            server.add_secure_port(address, mutual)
        else:
            self.check_plaintext(address, "the three RANKLOOP_PEER_*_FILE variables")
            server.add_insecure_port(address)

    def connect(self, part: str, address: str, options: list[tuple[str, Any]]) -> grpc.Channel:
        if not (pems := self._pems()):
            return grpc.insecure_channel(address, options)
        ca, cert, key = pems
        named = [*options, ("grpc.ssl_target_name_override", part)]
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(ca, key, cert), named)

    def _pems(self) -> list[bytes]:
        files = self.peer_ca_file, self.peer_cert_file, self.peer_key_file
        return [file.read_bytes() for file in files if file]
