"""Runs make in a copy of the project, untouched by the make that runs the tests."""
import os

import support


class Project:
    def __init__(self, folder, *settings, **environment):
        self.folder, self.settings = folder, settings
        kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
        self.environment = {**kept, **environment}

    def make(self, *arguments, status=0, **environment):
        return support.run("make", "-C", self.folder, f"-j{os.cpu_count()}", *self.settings, *arguments,
                           status=status, timeout=900, env={**self.environment, **environment})
