"""An account of each test module's own, and a gRPC channel to the gateway."""

import grpc
import pytest

from rankloop_api import Account


@pytest.fixture(scope="module")
def owner(stack):
    return Account.operator_of(stack).new_account()


@pytest.fixture
def project(owner):
    return owner.new_project()


@pytest.fixture
def ds(project):
    return project.new_dataset()


@pytest.fixture(scope="module")
def channel(stack):
    with grpc.insecure_channel(stack.address, [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened
