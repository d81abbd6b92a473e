"""Real verbs traffic, over Soft-RoCE in the guest."""

import pytest

pytestmark = pytest.mark.guest


def test_a_device_without_a_host_loops_back_and_says_so(guest_gpupath):
    result = guest_gpupath.run("write", "-d", "rxe0", "-n", 20).expect(0)
    assert "via verbs, rxe0 looped back within the NIC" in result.stdout
    assert "final-state" in result.stdout
