"""A terminal of the test's own, through tmux."""
import os
import re
import shlex
import time

from . import IOPARSE, need, run


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.01)
    return result


class Terminal:
    """Runs `ioparse live` under a shell, which notes its pid, its exit status and the terminal's modes."""

    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments, **options):
        """The socket's path is relative, since a whole one may be too long."""
        environment = {name: value for name, value in os.environ.items() if name not in ("TMUX", "NO_COLOR")}
        return run(need("tmux"), "-u", "-S", "socket", "-f", "/dev/null", *arguments, cwd=self.folder,
                   env={**environment, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}, **options).stdout

    def start(self, *arguments, stdin="", **environment):
        command = shlex.join(map(str, ["env", *(f"{name}={value}" for name, value in environment.items()),
                                       IOPARSE, "live", *arguments]))
        script = (f"ulimit -c 0; trap : INT; stty -g >before; sh -c 'echo $$ >pid; exec \"$@\"' - {command} "
                  f"{stdin and f'<{stdin}'}; echo $? >status; stty -g >after; echo FINISHED; read line")
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", self.folder, script)
        return self

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def shows(self, *patterns):
        """Waits until the screen has all the patterns at once, and returns it."""
        def matching():
            screen = self.screen()
            return all(re.search(pattern, screen, re.M) for pattern in patterns) and screen
        return wait_until(matching, lambda: f"no {patterns} in:\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def pid(self):
        return int((self.folder / "pid").read_text())

    def ends(self):
        """Returns the exit status, after checking that the terminal is as it was."""
        self.shows("FINISHED")
        assert (self.folder / "after").read_text() == (self.folder / "before").read_text()
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}") == "0 1 0\n"
        return int((self.folder / "status").read_text())

    def close(self):
        self.tmux("kill-server", status=None)
