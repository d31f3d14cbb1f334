"""Stored models are whole, or they are refused."""

import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from systems import posix_only

import ngramkit as nk
from ngramkit.formats import ngk

VERSION_1 = Path(__file__).parents[1] / "version-1"


def test_files_of_format_version_1_open():
    """All were made from T at order 2."""
    assert nk.load(VERSION_1 / "model.ngk").evaluate(["A z."]).perplexity == approx(5.813958)
    assert nk.load(VERSION_1 / "mixture.ngk").prob("b", "a") == approx(0.5 / 5 + 0.5 / 2)
    assert nk.NgramCounter.load(VERSION_1 / "counter.ngk")["c", "</s>"] == 2
    gated = nk.load(VERSION_1 / "gated.ngk")
    assert gated.evaluate(["a b", "a z"]).perplexity == approx(3.889823)  # As when it was saved.


def test_every_truncation_and_every_altered_byte_is_refused(tmp_path):
    whole, path = (VERSION_1 / "model.ngk").read_bytes(), tmp_path / "m.ngk"
    for at, byte in enumerate(whole):
        for data in whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :], whole + b"\n":
            path.write_bytes(data)
            with pytest.raises(nk.NgramError, match="^[^\n]*m.ngk[^\n]*$"):
                nk.load(path)


def test_a_newer_format_is_refused(tiny, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ngk, "VERSION", ngk.VERSION + 1)
        nk.pack(nk.NgramModel(tiny)).save(tmp_path / "m.ngk")
    with pytest.raises(nk.NgramError, match="m.ngk: .* upgrade ngramkit"):
        nk.load(tmp_path / "m.ngk")


@pytest.mark.parametrize("array", ["words", "offsets", "starts"])
def test_indexes_are_checked_even_under_a_right_checksum(tiny, tmp_path, array):
    description, arrays = nk.NgramModel(tiny).contents()
    arrays[array] = arrays[array].copy()
    arrays[array][-2] = 10**6
    description["tokenizer"] = {"name": "whitespace"}
    ngk.write_ngk(tmp_path / "m.ngk", ngk.Contents(description, arrays))
    with pytest.raises(nk.NgramError, match="damaged"):
        nk.load(tmp_path / "m.ngk")


@pytest.mark.parametrize("kind", ["model", "mixture", "gated", "counter"])
def test_every_field_is_checked_even_under_a_right_checksum(tmp_path, kind):
    with ngk.read_ngk(VERSION_1 / f"{kind}.ngk") as (description, arrays):
        del arrays["checksum"]
    load = nk.NgramCounter.load if kind == "counter" else nk.load
    for name in description.keys() - {"version"}:
        for changed in (
            {**description, name: [[]]},
            {k: v for k, v in description.items() if k != name},
        ):
            ngk.write_ngk(tmp_path / "m.ngk", ngk.Contents(changed, arrays))
            with pytest.raises(nk.NgramError, match="damaged"):
                load(tmp_path / "m.ngk")


def test_a_bug_of_ours_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(nk.NgramModel, "from_tables", lambda *_: {}["a bug"])
    with pytest.raises(KeyError, match="a bug"):
        nk.load(VERSION_1 / "model.ngk")


@posix_only
def test_replacing_a_file_does_not_disturb_its_reader(austen_model, tiny, tmp_path):
    austen_model.save(path := tmp_path / "m.ngk")
    opened = nk.load(path)
    nk.NgramModel(tiny).save(path)
    assert opened.log10prob("she was very") == austen_model.log10prob("she was very")
    assert len(nk.load(path).vocabulary) == 5


@posix_only
@pytest.mark.parametrize("name", ["m.ngk", "m.arpa.gz"])
@pytest.mark.parametrize(
    ("mishap", "status", "message"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))", 1, "File too large"),
        ("os.fsync = lambda _: signal.raise_signal(signal.SIGINT)", 130, ""),
        ("os.fsync = lambda _: signal.raise_signal(signal.SIGTERM)", 130, ""),
        ("os.fsync = lambda _: signal.raise_signal(signal.SIGKILL)", -9, ""),
    ],
    ids=["no room", "ctrl-c", "terminated", "killed"],
)
def test_a_failed_save_leaves_the_previous_file(tmp_path, name, mishap, status, message):
    (path := tmp_path / name).write_bytes(b"previous")
    script = f"import os, resource, signal, ngramkit.cli.main as cli; {mishap}; cli.main()"
    command = [sys.executable, "-c", script, "train", nk.example.DEV1, "--output", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status and message in result.stderr
    assert "Traceback" not in result.stderr and path.read_bytes() == b"previous"
    assert status < 0 or list(tmp_path.iterdir()) == [path]
