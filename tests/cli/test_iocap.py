"""What iocap does without tracing: its usage, and the listener on loopback."""
import re
import resource
import signal
import socket
import struct
import subprocess

import pytest

import support
from support import attachments
from support.records import byte_order

OPEN, CLOSE, ANSWER = range(3)
# Should a check let a command line through, this keeps it from tracing the machine.
ABSENT = "/dev/no-such-device"


@pytest.mark.parametrize("flag, start", [
    ("--help", "Usage: iocap"), ("-h", "Usage: iocap"), ("-V", "iocap 0."), ("-v", "iocap 0.")])
def test_help_and_version(flag, start):
    assert support.run(support.IOCAP, flag).stdout.startswith(start)


@pytest.mark.parametrize("flags, message", [
    ("-a isue", "did you mean 'issue'"), ("-A zz", "hexadecimal"), ("-a notify", "keeps nothing"),
    ("-w soon", "not a duration"), ("-w 0", "above zero"), ("-b 0", "not a number from 1"), ("-p 65536", "65,535"),
    ("--ring 4k", "at least 1 MiB"), ("--trigger-error", "needs --ring"), ("--ring 1M -o -", "does not go with -o -"),
    ("--ring 1M --max-size 1M", "does not go with --ring"), ("--ring 1M --trigger-error -a issue", "-a complete"),
    ("--plugs -a issue", "-a queue"), ("--bind 127.0.0.1", "needs -l"), ("-h 127.0.0.1 --compress", "go with -h"),
    ("--light --plugs", "--plugs does not go with --light"),
    ("--call-stacks=0", "from 1 to 4,096"), ("--call-stacks=some", "not a number"),
    ("--keep 3", "needs --ring"), ("--ring 1M --keep 0", "from 1"), ("--ring 1M --keep 3 --max-dumps 5", "with --keep"),
    ("--on-dump true", "needs --ring"), ("--ring 1M --metrics m -a read", "every event"),
    ("--max-storage 1G", "needs -l"), ("--trigger-wait 1s", "needs --ring"),
    ("--", "followed by a command"), ("-I /no/such/list", "cannot read /no/such/list"), ("--stak", "'--stack'")])
def test_wrong_usage(flags, message):
    assert message in support.run(support.IOCAP, "-d", ABSENT, *flags.split(), status=2).stderr


def test_a_device_is_needed():
    assert "name a device" in support.run(support.IOCAP, status=2).stderr


class Listener:
    def __init__(self, folder, *flags):
        self.process = subprocess.Popen(
            [support.IOCAP, "-l", "--bind", "127.0.0.1", "-p", "0", "-w", "100", "-D", folder, *flags],
            stderr=subprocess.PIPE, text=True)
        self.folder = folder
        self.warning = self.process.stderr.readline()
        self.port = int(re.search(r"127.0.0.1 port (\d+)", self.process.stderr.readline())[1])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def stop(self, status=0):
        self.process.send_signal(signal.SIGTERM)
        messages = self.process.communicate()[1]
        assert self.process.returncode == status, messages
        return messages

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.parent.rglob("*") if path.is_file()}


@pytest.fixture
def listener(request, tmp_path):
    started = Listener(tmp_path / "received", *getattr(request, "param", ()))
    yield started
    started.process.kill()
    started.process.wait()


def header(length, name=b"sda", cpu=0, cpus=2, client=1, order="<"):
    return struct.pack(f"{order}I32s7I", 0x65617400, name, cpu, cpus, length, client, 512 * 1024, 4, 4096)


def ask(connection, message):
    connection.sendall(message)
    answer = connection.recv(64, socket.MSG_WAITALL)
    assert struct.unpack_from(byte_order(answer) + "I", answer, 44) == (ANSWER,)


def is_dropped(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.mark.parametrize("order", "<>")
def test_a_clients_connections_fill_one_folder(listener, order):
    assert "no authentication" in listener.warning
    with listener.connect() as first, listener.connect() as second:
        ask(first, header(OPEN, cpus=3, order=order))
        ask(second, header(OPEN, cpu=2, cpus=3, order=order))
        for byte in header(5, cpu=2, cpus=3, order=order) + b"hello":
            second.sendall(bytes([byte]))
        first.sendall(header(10**6, cpus=3, order=order) + bytes(10**6))
        for connection in first, second:
            ask(connection, header(CLOSE, cpu=1234, cpus=3, order=order))
    assert "lost 1,234 events" in listener.stop()
    assert listener.files() == {"sda.blktrace.0": bytes(10**6), "sda.blktrace.1": b"", "sda.blktrace.2": b"hello"}
    (folder,) = listener.folder.iterdir()
    assert re.fullmatch(r"127.0.0.1-\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d", folder.name)
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_each_client_has_its_own_folder(listener):
    with listener.connect() as first, listener.connect() as second:
        ask(first, header(OPEN, client=1))
        ask(second, header(OPEN, client=2))
    listener.stop()
    assert len(list(listener.folder.iterdir())) == 2


def test_names_stay_inside_the_folder(listener):
    with listener.connect() as connection:
        for name in b"../up", b"/a/b", b"x" * 32, b"-\x1b[2J", b"dm-0":
            ask(connection, header(OPEN, name, cpus=1))
    listener.stop()
    (folder,) = listener.folder.iterdir()
    assert set(listener.files()) == {path.name for path in folder.iterdir()} == {
        f"{name}.blktrace.0" for name in ("___up", "_a_b", "x" * 31, "___2J", "dm-0")}


@pytest.mark.parametrize("message, cause", [
    (b"GET / HTTP/1.0".ljust(64), "does not speak"), (header(2**31), "the limit is 64 MiB"),
    (header(9, cpu=2), "speaks for CPU 2"), (header(OPEN, cpus=10**6), "1000000 CPUs"), (header(OPEN, b""), "is empty"),
    (header(OPEN)[:30], "middle of a message")], ids=range(6))
def test_a_bad_message_costs_only_its_connection(listener, message, cause):
    with listener.connect() as bad, listener.connect() as good:
        bad.sendall(message)
        bad.shutdown(socket.SHUT_WR)
        assert is_dropped(bad)
        ask(good, header(OPEN, b"good", cpus=1, client=2))
    assert cause in listener.stop()
    assert list(listener.files()) == ["good.blktrace.0"]


def attached(part):
    return header(len(part), b"/attachment") + part


def test_attachments_are_stored_beside_the_set_that_sorts_first(listener):
    samples, meta = bytes(range(256)) * 200, b"the second version"
    with listener.connect() as connection:
        for name in b"vda", b"sda":
            ask(connection, header(OPEN, name, cpus=1))
        for part in (attachments.part(".meta.json", 0, b"first", True), attachments.part(".files.jsonl", 0, b""),
                     *attachments.parts(".samples.jsonl", samples, 30000), *attachments.parts(".meta.json", meta, 5),
                     attachments.part(".events.0", 0, b"waits"), attachments.part(".of-a-newer-iocap", 0, b"x")):
            connection.sendall(attached(part))
        ask(connection, header(CLOSE, b"vda", cpus=1))
    assert "dropped" not in listener.stop()
    assert listener.files() == {"sda.blktrace.0": b"", "vda.blktrace.0": b"", "sda.meta.json": meta,
                                "sda.samples.jsonl": samples, "sda.files.jsonl": b"", "sda.events.0": b"waits"}


@pytest.mark.parametrize("message, cause", [
    (attached(b"no signature"), "not understood"), (header(10**6, b"/attachment"), "too long"),
    (attached(attachments.part(".samples.jsonl", 7, b"x")), "out of order"),
    (attached(attachments.part(".meta.json", 0, b"{}", True)) * 17, "too often")], ids=range(4))
def test_a_bad_attachment_ends_its_connection(listener, message, cause):
    with listener.connect() as connection:
        ask(connection, header(OPEN))
        connection.sendall(message)
        assert is_dropped(connection)
    assert cause in listener.stop()


@pytest.mark.parametrize("listener", [("--max-storage", "1M")], indirect=True)
def test_clients_share_a_limit_on_storage(listener):
    with listener.connect() as silent:
        silent.sendall(header(10**6, b"vda", client=3))
        silent.shutdown(socket.SHUT_WR)
        assert is_dropped(silent)
    for client, name in enumerate((b"sda", b"sdb")):
        with listener.connect() as connection:
            connection.sendall(header(400_000, name, client=client) + bytes(400_000))
            ask(connection, header(CLOSE, name, client=client))
    with listener.connect() as connection:
        connection.sendall(header(400_000, b"sdc", client=2))
        assert is_dropped(connection)
    assert "--max-storage" in listener.stop(status=1)
    assert sum(map(len, listener.files().values())) == 800_000


def test_connections_are_limited(listener):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    connections = []
    for _ in range(1024):
        connections.append(listener.connect())
        ask(connections[-1], header(OPEN))
    with listener.connect() as one_too_many:
        assert is_dropped(one_too_many)
    for connection in connections:
        connection.close()
    assert "refusing connections beyond 1024" in listener.stop()


def test_a_port_in_use_is_a_clear_error(listener, tmp_path):
    done = support.run(support.IOCAP, "-l", "--bind", "127.0.0.1", "-p", listener.port, "-D", tmp_path, status=1)
    assert "Address already in use" in done.stderr
