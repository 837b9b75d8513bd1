"""Asks bash and zsh what they offer at the end of each of some command lines."""
import os
import pty
import re
import shlex
import subprocess
import tty

import support

COMPLETIONS = support.ROOT / "packaging/completions"
ENVIRONMENT = {**os.environ, "PATH": f"{support.BUILD}:{os.environ['PATH']}", "TERM": "dumb"}

# Tab inserts every match, and Ctrl-T saves the line and clears it.
ZSH_SETUP = """
fpath=({folder} $fpath)
autoload -U compinit && compinit -u -D
zstyle ':completion:*' insert-tab false
zstyle ':completion:*' verbose false
insert_all() {{ _main_complete; compstate[insert]=all; compstate[list]= }}
save_line() {{ print -r -- $BUFFER >>{folder}/lines; BUFFER= }}
zle -C insert_all complete-word insert_all
zle -N save_line
bindkey -e '^I' insert_all '^T' save_line
"""


def bash(lines, folder):
    script = [f"source {shlex.quote(str(COMPLETIONS / 'bash'))}"]
    for line in lines:
        words = line.replace("=", " = ").split(" ")
        script.append(f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}; "
                      f"_iocap {shlex.join([words[0], words[-1], words[-2]])}; echo \"${{COMPREPLY[*]}}\"")
    done = support.run("bash", "-c", "\n".join(script), cwd=folder, env=ENVIRONMENT)
    assert not done.stderr
    return [set(offers.split()) for offers in done.stdout.splitlines()]


def zsh(lines, folder):
    home = folder / ".zsh"
    home.mkdir()
    (home / "_iocap").symlink_to(COMPLETIONS / "zsh")
    (home / ".zshrc").write_text(ZSH_SETUP.format(folder=shlex.quote(str(home))))
    keyboard, terminal = pty.openpty()
    tty.setraw(terminal)
    os.write(keyboard, "".join(f"{line}\t\x14" for line in lines).encode() + b"exit\n")
    with subprocess.Popen([support.need("zsh"), "--no-globalrcs", "-i"], stdin=terminal, stdout=terminal,
                          stderr=terminal, cwd=folder, env={**ENVIRONMENT, "ZDOTDIR": str(home)},
                          start_new_session=True):
        os.close(terminal)
        screen = read_until_closed(keyboard)
    assert not re.search(rb"_\w+:(\w+:)?\d+: ", screen), screen
    typed = [re.sub(r"[^ ]*$", "", line) for line in lines]
    return [{word.rstrip("=,").split("=")[-1] for word in completed[len(start):].split()}
            for start, completed in zip(typed, (home / "lines").read_text().splitlines(), strict=True)]


def read_until_closed(descriptor):
    text = b""
    with open(descriptor, "rb", buffering=0) as stream:
        try:
            while part := stream.read(4096):
                text += part
        except OSError:  # a terminal reports its end as EIO
            pass
    return text
