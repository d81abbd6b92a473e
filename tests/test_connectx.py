"""What surrounds the ConnectX stand-in. The stand-in itself is tested in unit/test_connectx_*.c."""


def test_the_driver_shim_passes_calls_on(gpupath, connectx, fake_cuda, posting_kernels):
    driver = fake_cuda()["LD_LIBRARY_PATH"] / "libcuda.so.1"
    shimmed = gpupath.with_env(**connectx(connectx.driver_shim(driver)))
    measurement = shimmed.json("write", "--post", "gpu", "--via", "local", "-n", 64).measurement
    assert measurement["status"] == "ok"
