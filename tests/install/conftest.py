import pytest
from installing import run


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    build = tmp_path_factory.mktemp("dist")
    run("make", "dist", f"BUILD={build}")
    (archive,) = (build / "dist").iterdir()
    return archive


@pytest.fixture
def sources(release, tmp_path):
    run("tar", "-xf", release, "-C", tmp_path)
    return (tmp_path / release.name.removesuffix(".tar.gz")).rename(tmp_path / "the sources")
