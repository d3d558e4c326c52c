"""How the parts connect: addresses, mutual TLS, and when plain text is allowed."""

import ipaddress
import sys
from typing import Any

import grpc

from rankloop_common.settings import TransportSettings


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


def check_plaintext(settings: TransportSettings, address: str, remedy: str) -> None:
    if not (settings.allow_plaintext or is_local(address)):
        sys.exit(
            f"Listening on {address} without TLS would send keys and text unencrypted. "
            f"Set {remedy}, or RANKLOOP_ALLOW_PLAINTEXT=true if the network is private."
        )


def bind(settings: TransportSettings, server: grpc.Server, address: str) -> None:
    if pems := _pems(settings):
        ca, cert, key = pems
        mutual = grpc.ssl_server_credentials([(key, cert)], ca, require_client_auth=True)
        server.add_secure_port(address, mutual)
    else:
        check_plaintext(settings, address, "the three RANKLOOP_PEER_*_FILE variables")
        server.add_insecure_port(address)


def connect(
    settings: TransportSettings, part: str, address: str, options: list[tuple[str, Any]]
) -> grpc.Channel:
    if not (pems := _pems(settings)):
        return grpc.insecure_channel(address, options)
    ca, cert, key = pems
    named = [*options, ("grpc.ssl_target_name_override", part)]
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(ca, key, cert), named)


def _pems(settings: TransportSettings) -> list[bytes]:
    files = settings.peer_ca_file, settings.peer_cert_file, settings.peer_key_file
    return [file.read_bytes() for file in files if file]
