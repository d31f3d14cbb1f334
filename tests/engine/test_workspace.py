"""Training under a memory budget, and on a cluster."""

import gc
import gzip
import io
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from corpora import corpora, everything, orders, zipf_corpus
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from systems import posix_only

import ngramkit as nk
from ngramkit.engine import array_types
from ngramkit.engine.trie import sample_sort
from ngramkit.engine.workspace import dask_tasks, workspace
from ngramkit.smoothing.method_names import METHODS
from ngramkit.system import containers, memory, threads
from ngramkit.text import blocks


def saved(path, counter, *method, **options):
    nk.NgramModel(counter, *method, **options).save(path)
    return path.read_bytes()


def spill_everything(patch):
    patch.setattr(workspace, "SMALL", 0)
    patch.setattr(workspace.Workspace, "_room", lambda self: 0)


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as workers, Client(workers) as client:
        yield client


@pytest.mark.parametrize("method", METHODS)
@given(corpus=corpora, order=orders, prune=st.sampled_from([(), (0,), (1,)]))
@settings(max_examples=8)
def test_on_disk_the_bytes_are_the_same(tmp_path, method, corpus, order, prune):
    expected = saved(tmp_path / "m.ngk", nk.NgramCounter(corpus, order), method, prune=prune)
    with pytest.MonkeyPatch.context() as patch:
        spill_everything(patch)
        patch.setattr(sample_sort, "BUCKET_ROWS", 5)
        counter = nk.NgramCounter(corpus, order, memory="400M", temp_dir=tmp_path)
        assert saved(tmp_path / "m.ngk", counter, method, prune=prune) == expected
    if os.name == "nt":  # There, temporary files have names for as long as they are open.
        del counter
        gc.collect()
    assert os.listdir(tmp_path) == ["m.ngk"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_the_budget_is_kept(tmp_path):
    """In memory, this text takes twice the budget, and far more as a dev text."""
    words = np.random.default_rng(0).integers(0x4E00, 0x6000, (300_000, 40), "<u4")
    words[:, 1::2], words[:, -1] = ord(" "), ord("\n")
    (tmp_path / "t.txt").write_text(words.tobytes().decode("utf-32-le"), encoding="utf-8")
    options = "train t.txt --order 8 --memory 400M --temp-dir . --prune 0 1 --output m.arpa"
    options += " --dev t.txt"
    process = subprocess.Popen([sys.executable, "-m", "ngramkit", *options.split()], cwd=tmp_path)
    kilobytes = []
    while process.poll() is None:
        kilobytes += re.findall(
            r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
        )
        time.sleep(0.005)
    assert process.returncode == 0 and max(map(int, kilobytes)) < 400 * 1024
    assert sorted(os.listdir(tmp_path)) == ["m.arpa", "t.txt"]


@pytest.mark.slow
def test_too_large_a_vocabulary_is_refused_with_a_budget_that_works():
    lines = [" ".join(map(str, range(n, n + 100))) for n in range(0, 2 * 10**6, 100)]
    with pytest.raises(nk.NgramError, match="vocabulary of about .* needs --memory") as refusal:
        nk.NgramCounter(lines, 1, memory="400M")
    needed = re.search(r"--memory (\w+)", str(refusal.value))[1]
    assert nk.NgramCounter(lines, 1, memory=needed).sentences == len(lines)
    assert memory.parse_size(needed) < memory.parse_size("1G")


@pytest.mark.parametrize(("size", "cause"), [("2", "unit"), ("lots", "unit"), ("0.1g", "400M")])
def test_a_bad_budget(cli, size, cause):
    assert cause in cli("train", "t.txt", "--memory", size, "--output", "m.ngk", status=1)[1]


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used"),
    [
        ("0::/a/b", "a", "memory.max", "anon"),
        ("0::/host/path", "", "memory.max", "anon"),
        ("4:memory:/a", "memory/a", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_limit_is_seen(tmp_path, monkeypatch, line, folder, limit, used):
    for name, text in {
        "proc/self/cgroup": f"3:cpu:/\n{line}\n",
        "sys/fs/cgroup/a/b/memory.max": "max\n",
        "sys/fs/cgroup/a/b/memory.stat": "anon 1\n",
        f"sys/fs/cgroup/{folder}/{limit}": "5000\n",
        f"sys/fs/cgroup/{folder}/memory.stat": f"file 3000\n{used} 1000\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(containers, "_ROOT", tmp_path)
    assert memory.available_memory() == 4000


@pytest.mark.parametrize(
    ("line", "files", "expected"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        (
            "2:cpu,cpuacct:/",
            {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_keep_to_a_containers_quota(tmp_path, monkeypatch, line, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": line, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(containers, "_ROOT", tmp_path)
    monkeypatch.setattr(threads, "_cpu_quotas", threads._cpu_quotas.__wrapped__)
    monkeypatch.setattr(threads.os, "process_cpu_count", lambda: 64)
    monkeypatch.delenv("NGRAMKIT_THREADS", raising=False)
    assert threads.thread_count() == expected


@pytest.mark.slow
def test_indexes_wider_than_32_bits(tmp_path, monkeypatch):
    def results(folder):
        folder.mkdir()
        counter = nk.NgramCounter(zipf_corpus(1), 4)
        arpa = saved(folder / "m.arpa", counter, prune=[0, 0, 1])
        nk.NgramModel(counter).save(folder / "m.ngk")
        models = [nk.load(folder / name) for name in ("m.ngk", "m.arpa")]
        uses = [
            (
                m.evaluate(zipf_corpus(2)),
                m.generate(5, seed=0),
                m.decoder.step(m.decoder.start, "w1"),
            )
            for m in models
        ]
        return {str(m.tables.trie.offsets.dtype) for m in models}, everything(counter), arpa, uses

    narrow = results(tmp_path / "narrow")
    monkeypatch.setattr(array_types, "WIDE_FROM", 1000)
    assert narrow[0] == {"uint32"} and results(tmp_path / "wide") == ({"int64"}, *narrow[1:])


def test_patterns_and_urls(cli, tiny):
    files = fsspec.filesystem("memory")
    files.pipe({"/in/1.txt": b"a b\na c", "/in/2.txt.gz": gzip.compress(b"b c")})
    cli("train", "memory://in/*", "--output", "memory://out/m.arpa")
    cli("train", "t.t*", "--output", "m.arpa")
    assert files.cat("/out/*") == {"/out/m.arpa": Path("m.arpa").read_bytes()}
    assert nk.load("memory://out/m.arpa").order == 5
    assert "no file matches" in cli("count", "*.absent", status=1)[1]
    assert "an input" in cli("count", "memory://in/*", "--output", "memory://in/1.txt", status=1)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tokenizer", "method", "options"),
    [
        ("whitespace", "kneser-ney", {"prune": [0, 0, 1]}),
        ("prose", "katz", {}),
        ("character", "jelinek-mercer", {"dev": ["she was"]}),
        (str.split, "good-turing", {}),
    ],
)
def test_on_a_cluster_the_bytes_are_the_same(client, tmp_path, tokenizer, method, options):
    def model(**where):
        counter = nk.NgramCounter(nk.example.TRAIN, tokenizer=tokenizer, **where)
        return saved(tmp_path / "m.ngk", counter, method, **options)

    assert model(client=client, temp_dir=tmp_path) == model()
    gc.collect()
    assert os.listdir(tmp_path) == ["m.ngk"]


def test_a_worker_killed_in_mid_run_changes_nothing(client, austen, tmp_path):
    death = tmp_path / "death"

    class Fatal(nk.smoothing.KneserNey):
        def keep(self, ngrams):
            if ngrams.order == 4 and not death.exists():
                death.write_text(str(os.getpid()))
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return super().keep(ngrams)

    counter = nk.NgramCounter(nk.example.TRAIN, client=client, temp_dir=tmp_path)
    assert saved(tmp_path / "a.ngk", counter, Fatal()) == saved(tmp_path / "b.ngk", austen)
    assert death.exists()


@pytest.mark.slow
def test_commands_on_a_cluster(client, cli, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 10_000)
    there, text = ["--scheduler", client.scheduler.address, "--temp-dir", "."], nk.example.DEV1
    for name, where in ("here", []), ("there", there):
        cli("train", text, "--output", f"{name}.ngk", *where)
        cli("filter", "here.ngk", text, "--best", 0.3, "--output", f"{name}.txt", *where)
    for suffix in "ngk", "txt":
        assert Path(f"here.{suffix}").read_bytes() == Path(f"there.{suffix}").read_bytes()
    Path("bad.txt").write_bytes(text.read_bytes() + b"\xff")
    assert "not valid" in cli("train", "bad.txt", "--output", "m.ngk", *there, status=1)[1]
    assert not list(Path().glob("ngramkit-*"))


def test_a_cluster_that_starts_with_no_workers(tiny, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=0, **options) as workers, Client(workers) as client:
        workers.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
        counter = nk.NgramCounter(["a b", "a c", "b c"], client=client, temp_dir=tmp_path)
        assert everything(counter) == everything(tiny)


@pytest.mark.slow
def test_a_task_that_kills_every_worker_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_tasks, "_WAIT_SECONDS", 1)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 1}

    def fatal(line):
        return os._exit(1) if line == "kill" else [line]

    with (
        LocalCluster(**options) as workers,
        Client(workers) as client,
        pytest.raises(nk.NgramError, match="cluster (failed|has no workers)"),
    ):
        nk.NgramCounter(["kill"], client=client, temp_dir=tmp_path, tokenizer=fatal)


@posix_only
def test_a_local_url_is_a_path_like_any_other(cli):
    os.symlink("m.ngk", "link.ngk")
    cli("train", "t.txt", "--output", url := f"file://{os.getcwd()}/link.ngk")
    assert os.path.islink("link.ngk") and cli("info", url) == cli("info", "m.ngk")


def test_too_long_a_line_is_refused_with_a_budget_for_the_longest():
    lines = io.BytesIO(b"a " * 6 * 10**6 + b"\n" + b"b " * 9 * 10**6)
    with pytest.raises(nk.NgramError, match="line 2: a line so long needs --memory 553M"):
        nk.NgramCounter(lines, 1, memory="400M")


def test_overlap_on_a_cluster(client, tmp_path):
    (path := tmp_path / "pool.txt").write_text("x a b c\nd e\n" * 1000)
    alone = nk.overlap(["a b c d"], path, 2)
    spread = nk.overlap(["a b c d"], path, 2, client=client, temp_dir=tmp_path)
    assert spread.first.equals(alone.first) and spread.second.equals(alone.second)


@pytest.mark.slow
def test_records_and_shards_on_a_cluster(client, cli):
    there = ["--scheduler", client.scheduler.address, "--temp-dir", "."]
    frame = pd.DataFrame({"text": nk.example.DEV1.read_text().split("\n\n")})
    frame.to_parquet("1.parquet"), frame.to_csv("2.csv")
    train = "train", "1.parquet", "2.csv", "--tokenizer", "prose", "--normalize", "digits"
    cli(*train, "--output", "here.ngk"), cli(*train, *there, "--output", "there.ngk")
    assert Path("here.ngk").read_bytes() == Path("there.ngk").read_bytes()
    command = "filter", "here.ngk", "1.parquet", "2.csv", "--buckets", 3, "--output-dir"
    cli(*command, "here"), cli(*command, "there", *there)
    for name in "1.parquet", "2.csv":
        assert Path("here", name).read_bytes() == Path("there", name).read_bytes()
