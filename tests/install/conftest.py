"""Two copies of the project, each built once and without optimisation: from git, and from the tarball."""
import os
import shutil

import pytest

import support
from project import Project


def unpack_tarball(folder):
    Project(support.ROOT, f"BUILD={folder}").make("dist")
    (tarball,) = folder.glob("iocap-*.tar.gz")
    support.run("tar", "-xf", tarball, cwd=folder)
    return folder / tarball.name.removesuffix(".tar.gz")


def repository(scratch):
    """The project's own or, where it came without one, a new one."""
    git = support.need("git")
    if support.run(git, "rev-parse", "--show-toplevel", cwd=support.ROOT, status=None).stdout == f"{support.ROOT}\n":
        return support.ROOT
    folder = unpack_tarball(scratch)
    for step in "init", "add .", "-c user.name=test -c user.email=test@localhost commit -m Import":
        support.run(git, *step.split(), cwd=folder)
    return folder


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """What is committed, as a user gets it."""
    scratch = tmp_path_factory.mktemp("clone")
    support.run("git", "clone", "--depth", "1", repository(scratch).as_uri(), scratch / "iocap")
    return Project(scratch / "iocap", "CFLAGS=-O0")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The tarball of the working tree, where git fails, built by clang with flags that leave marks."""
    scratch = tmp_path_factory.mktemp("release")
    (scratch / "git").symlink_to(shutil.which("false"))
    return Project(unpack_tarball(scratch), f"CC={support.need('clang')}", "WERROR=1",
                   "CFLAGS=-O0 -frecord-command-line", "LDFLAGS=-Wl,--defsym=linker_mark=1",
                   PATH=f"{scratch}:{os.environ['PATH']}")


@pytest.fixture(params=["clone", "release"])
def project(request):
    return request.getfixturevalue(request.param)
