"""`gpupath serve` and its clients, when all goes well."""

import pytest

from serving import BRIEF


@pytest.mark.parametrize("operation", ["write", "read", "send"])
def test_operation(serve, operation):
    server = serve()
    measurement = server.client.json(operation, *server.address, *BRIEF).measurement
    assert measurement["verified"] == "final-state"
    assert measurement["params"]["server"] == "loopback"
