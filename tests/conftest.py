import pytest
from hypothesis import HealthCheck, settings

import ngramkit as nk
from ngramkit.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def austen():
    return nk.NgramCounter(nk.example.TRAIN)


@pytest.fixture(scope="session")
def austen_model(austen):
    return nk.NgramModel(austen)


@pytest.fixture
def tiny():
    """The text that tests call T: |V| = 5, and 9 tokens."""
    return nk.NgramCounter(["a b", "a c", "b c"])


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds T as t.txt. Returns its stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.txt").write_text("a b\na c\nb c\n")

    def command(*arguments, status=0):
        capsys.readouterr()
        returned = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = [line for line in err.splitlines() if "compiling kernels" not in line]
        assert returned == status, err
        return out, "\n".join(lines)

    return command
