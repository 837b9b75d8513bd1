"""Every fuzz target survives its seeds, which include each input that once broke it."""
import pytest

from support import BUILD, ROOT, run


@pytest.mark.parametrize("target", sorted(path.stem.removeprefix("fuzz_") for path in ROOT.glob("tests/fuzz/fuzz_*.c")))
def test_fuzz_seeds(target):
    seeds = sorted((ROOT / "tests/fuzz/seeds" / target).iterdir())
    assert f"replayed {len(seeds)} seeds" in run(BUILD / "replayers" / target, *seeds, cwd=ROOT).stdout
