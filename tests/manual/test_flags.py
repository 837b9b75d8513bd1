"""--help, the man pages and the completions agree with one another and with what the programs accept."""
import functools
import re

import pytest

import shells
import support

MAN = support.BUILD / "man"
FLAG = r"(?<![\w-])--?[A-Za-z0-9][\w-]*"
each_shell = pytest.mark.parametrize("shell", [shells.bash, shells.zsh])


def run(command, *arguments, **options):
    program, *rest = command.split()
    return support.run(support.BUILD / program, *rest, *arguments, **options)


@functools.cache
def help_section(command, title):
    return re.search(rf"^{title}.*:\n((?:.+\n)+)", run(command, "--help").stdout, re.M)[1]


def help_flags(command):
    heads = re.findall(r"^ {2,6}(-\w, --\S+|-\S+)", help_section(command, "Options"), re.M)
    return set(re.findall(FLAG, " ".join(heads)))


SUBCOMMANDS = re.findall(r"^  (\w+)", help_section("ioparse", "Commands"), re.M)
COMMANDS = ["iocap", "ioparse"] + [f"ioparse {name}" for name in SUBCOMMANDS]


def man_page(command):
    return MAN / ("iocap.8" if command == "iocap" else command.replace(" ", "-") + ".1")


def man_options(command):
    """The text under each flag of the page's OPTIONS, by flag."""
    section = re.search(r"^\.Sh OPTIONS\n(.*?)^\.Sh ", man_page(command).read_text(), re.M | re.S)[1]
    return {"-" + flag: item for item in re.split(r"^(?=\.It Fl )", section, flags=re.M)[1:]
            for flag in re.findall(r"Fl (\S+)", item.splitlines()[0])}


@functools.cache
def choices(command):
    """The words that each flag takes, as its refusal of another lists them. --help keeps anything from running."""
    found = {}
    for flag in re.findall(r"^ {2}(?:-\w,|   ) (--\S+) \S", help_section(command, "Options"), re.M):
        refusal = run(command, flag, "?" * 12, "--help", status=None).stderr
        if listed := re.search(r"is not one of ([\w-]+(, [\w-]+)+)", refusal):
            found[flag] = set(listed[1].split(", "))
    return found


def test_there_is_a_man_page_for_each_command_and_no_other():
    assert "report" in SUBCOMMANDS
    assert {page.name for page in (support.ROOT / "docs/man").glob("*.[18]")} == {
        man_page(command).name for command in COMMANDS}


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_has_the_flags_of_help(command):
    options = man_options(command)
    assert set(options) == help_flags(command)
    for flag, words in choices(command).items():
        assert words <= set(re.findall(r"[\w-]+", options[flag])), flag


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_is_well_formed(command):
    done = support.run(support.need("mandoc"), "-T", "lint", "-W", "warning", man_page(command), status=None)
    assert not done.stdout + done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_examples_use_flags_that_exist(command):
    examples = help_section(command, "Examples").splitlines()
    examples += re.findall(r"^\.Dl (.*)", man_page(command).read_text(), re.M)
    longest_first = "|".join(reversed(COMMANDS))
    calls = re.findall(rf"\b({longest_first}) (.*?)(?:\||  | -- |$)", "\n".join(examples), re.M)
    assert calls
    for called, arguments in calls:
        assert set(re.findall(FLAG, arguments)) <= help_flags(called), arguments


@each_shell
def test_completion_has_the_flags_of_help(shell, tmp_path):
    offers = shell([f"{command} -" for command in COMMANDS], tmp_path)
    assert dict(zip(COMMANDS, offers)) == {command: help_flags(command) for command in COMMANDS}


@each_shell
def test_completion_has_the_words_that_flags_take(shell, tmp_path):
    wanted = {f"{command} {flag} ": words for command in COMMANDS for flag, words in choices(command).items()}
    assert "html" in wanted["ioparse report --format "]
    assert dict(zip(wanted, shell(list(wanted), tmp_path))) == wanted


@each_shell
def test_completion_of_commands_and_files(shell, tmp_path):
    wanted = {"ioparse re": {"report", "requests"}, "ioparse report --format=h": {"html"},
              "ioparse report ni": {"night.bin"}, "ioparse -i ni": {"night.bin"},
              "ioparse top -o ni": {"night.bin"}, "ioparse top --op read,w": {"read,write"},
              "iocap -d /dev/sda -- whoam": {"whoami"}}
    (tmp_path / "night.bin").touch()
    assert dict(zip(wanted, shell(list(wanted), tmp_path))) == wanted


def test_bash_offers_a_capture_once(tmp_path):
    for name in "night.blktrace.0", "night.blktrace.1.zst", "night.meta.json":
        (tmp_path / name).touch()
    assert shells.bash(["ioparse report n"], tmp_path) == [{"night"}]
