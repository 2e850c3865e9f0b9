from tests.support.gpu_fixtures import driver, torch_cuda  # noqa: F401
