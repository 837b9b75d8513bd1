"""make coverage's recipe. The count itself takes minutes, and is not run here."""
import re

import support
from project import Project


def test_gcovr_writes_only_in_the_build_folder(tmp_path):
    """gcovr unlinks its output first, so as root it would replace /dev/null with a file."""
    recipe = Project(support.ROOT, f"BUILD={tmp_path}", "MAKE=true").make("-n", "coverage").stdout
    outputs = re.findall(r"--(?:output|json|txt|html-details) (\S+)", recipe)
    assert outputs and all(path.startswith(f"{tmp_path}/") for path in outputs), outputs
