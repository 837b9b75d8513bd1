"""make install, uninstall, dist, deb, static and demo, run in copies outside the checkout."""
import json
import pathlib
import re
import shutil

import pytest

import support

UNAVAILABLE = 77
PAGES = {f"share/man/man{page.suffix[1:]}/{page.name}" for page in support.ROOT.glob("docs/man/*.[18]")}


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_reports(ioparse):
    trace = support.CORPUS / "known-latency"
    (device,) = json.loads(support.run(ioparse, "report", "--format", "json", trace, cwd="/").stdout)["devices"]
    assert device["counters"]["reads"] == support.diskstats_change(trace)[device["device"]][0]


def needed_libraries(program):
    return re.findall(r"NEEDED.*\[(.*)\]", support.run("readelf", "-d", program).stdout)


def test_install_and_uninstall(project, tmp_path):
    settings = f"DESTDIR={tmp_path}/staging area", "PREFIX=/opt/io"
    prefix = tmp_path / "staging area/opt/io"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/neighbour").touch()
    project.make("install", *settings)
    assert files_under(prefix) >= {
        "bin/iocap", "bin/ioparse", "share/man/man8/iocap.8", "share/man/man1/ioparse.1",
        "share/bash-completion/completions/iocap", "share/bash-completion/completions/ioparse",
        "share/zsh/site-functions/_iocap", "share/zsh/site-functions/_ioparse", "share/doc/iocap/docs/report.md"}
    assert_reports(prefix / "bin/ioparse")
    project.make("uninstall", *settings)
    assert files_under(tmp_path) == {"staging area/opt/io/bin/neighbour"}


@pytest.mark.parametrize("name", ["iocap", "ioparse"])
def test_compiler_and_flags_are_honoured(release, name, tmp_path):
    release.make("install", f"PREFIX={tmp_path}")
    assert files_under(tmp_path) >= PAGES
    marks = support.run("readelf", "--syms", "-p", ".GCC.command.line", tmp_path / "bin" / name).stdout
    assert re.search(r"clang.* -O0", marks)
    assert "linker_mark" in marks


def test_the_installed_unit_passes_systemds_checks(release, tmp_path):
    release.make("install", f"PREFIX={tmp_path}")
    unit = tmp_path / "lib/systemd/system/iocap@.service"
    assert "iocap@" not in support.run(support.need("systemd-analyze"), "verify", "--man=no", unit).stderr
    assert f"ExecStart={tmp_path}/bin/iocap " in unit.read_text()


def test_tarball_holds_all_that_git_does(clone, release):
    tracked = support.run("git", "ls-files", cwd=clone.folder).stdout.splitlines()
    assert {name for name in tracked if (support.ROOT / name).exists()} <= files_under(release.folder)


def test_demo_reports_and_writes_only_to_build(clone):
    assert "p99" in clone.make("demo").stdout
    assert "<svg" in (clone.folder / "build/demo.html").read_text()
    assert support.run("git", "status", "--porcelain", "--ignored", cwd=clone.folder).stdout == "!! build/\n"


def test_deb_depends_on_the_libraries_that_it_loads(project, tmp_path):
    support.need("dpkg-shlibdeps")
    project.make("deb")
    (package,) = project.folder.glob("build/iocap_*.deb")
    support.run("dpkg-deb", "--extract", package, tmp_path)
    assert files_under(tmp_path / "usr") >= {"share/man/man8/iocap.8.gz", "share/zsh/vendor-completions/_iocap",
                                             "lib/systemd/system/iocap@.service"}
    assert_reports(tmp_path / "usr/bin/ioparse")
    libraries = {f"*/{name}" for program in tmp_path.glob("usr/bin/*") for name in needed_libraries(program)}
    owners = {line.split(":")[0] for line in support.run("dpkg-query", "-S", *libraries).stdout.splitlines()}
    depends = support.run("dpkg-deb", "--field", package, "Depends").stdout
    assert {entry.split()[0] for entry in depends.split(",")} == {
        name for name in owners if not re.search(r"-(cross|i386|x32)$|^lib(32|x32)", name)}


def test_static_iocap_loads_no_library(project):
    project.make("static")
    assert not needed_libraries(project.folder / "build/static/iocap")
    assert "Usage: iocap" in support.run(project.folder / "build/static/iocap", "--help").stdout


def test_installed_and_static_iocap_capture_in_the_guest(clone, release, tmp_path):
    copies = {tmp_path / "clone": clone, tmp_path / "release": release}
    for folder, project in copies.items():
        project.make("install", "static", f"DESTDIR={folder}", "PREFIX=/usr")
        shutil.copy(project.folder / "build/static/iocap", folder / "iocap-static")
    done = support.run(support.ROOT / "tests/kernel/guest/boot", tmp_path,
                       pathlib.Path(__file__).with_name("capture.sh"), status=None, timeout=600)
    if done.returncode == UNAVAILABLE:
        support.unavailable(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
    for folder in copies:
        for name in "installed.json", "static.json":
            (device,) = json.loads((folder / name).read_text())["devices"]
            assert (device["counters"]["reads"], device["counters"]["sectors_read"]) == (50, 400)
            assert device["latency_ns"]["service"]["count"] == 50


def test_ioparse_needs_no_tracing_library(release, tmp_path):
    for name in "jansson", "libzstd", "zlib", "smartcols", "ncursesw":
        folder = support.run("pkg-config", "--variable=pcfiledir", name).stdout.strip()
        shutil.copy(f"{folder}/{name}.pc", tmp_path)
    without = dict(PKG_CONFIG_LIBDIR=str(tmp_path))
    build = f"BUILD={tmp_path}/build"
    release.make("install", "PROGRAMS=ioparse", build, f"PREFIX={tmp_path}", **without)
    ioparse = tmp_path / "bin/ioparse"
    assert not [name for name in needed_libraries(ioparse) if "trace" in name or "bpf" in name]
    assert_reports(ioparse)
    assert "libtracecmd" in support.run(ioparse, "report", support.CORPUS / "four-recorders/trace.dat", status=1).stderr
    assert "no libtracefs libtraceevent libbpf: run `make deps`" in release.make(build, status=2, **without).stderr
