"""Two copies of the project, each built once and without optimisation: from git, and from the tarball."""
import os
import shutil

import pytest

import support
from project import Project


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """What is committed, as a user gets it."""
    if not (support.ROOT / ".git").exists():
        support.unavailable("this copy of the project is no git repository")
    folder = tmp_path_factory.mktemp("clone") / "iocap"
    support.run(support.need("git"), "clone", "--depth", "1", support.ROOT.as_uri(), folder)
    return Project(folder, "CFLAGS=-O0")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The tarball of the working tree, where git fails, built by clang with flags that leave marks."""
    folder = tmp_path_factory.mktemp("release")
    Project(support.ROOT, f"BUILD={folder}").make("dist")
    (tarball,) = folder.glob("iocap-*.tar.gz")
    support.run("tar", "-xf", tarball, cwd=folder)
    (folder / "git").symlink_to(shutil.which("false"))
    return Project(folder / tarball.name.removesuffix(".tar.gz"), f"CC={support.need('clang')}", "WERROR=1",
                   "CFLAGS=-O0 -frecord-command-line", "LDFLAGS=-Wl,--defsym=linker_mark=1",
                   PATH=f"{folder}:{os.environ['PATH']}")


@pytest.fixture(params=["clone", "release"])
def project(request):
    return request.getfixturevalue(request.param)
