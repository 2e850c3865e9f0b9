import pytest

from tests.packaging.installing import ROOT, UV, run


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The two archives, each straight from the checkout."""
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--sdist", "--wheel", "--out-dir", folder, ROOT)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist}
