import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from systems import windows_only

import ngramkit as nk
from ngramkit.cli.main import ngramkit
from ngramkit.smoothing.method_names import METHODS


@pytest.fixture
def laplace(cli):
    cli("train", "t.txt", "--order", 2, "--smoothing", "laplace", "--output", "m.ngk")
    return "m.ngk"


def test_eval(cli, laplace):
    Path("dev.txt").write_text("a z\n")
    perplexity = (3 / 8 * 1 / 7 * 1 / 5) ** (-1 / 3)
    assert json.loads(cli("eval", laplace, "dev.txt", "--json")[0]) == {
        "text": "dev.txt",
        "sentences": 1,
        "tokens": 3,
        "oov": 1,
        "perplexity": approx(perplexity),
        "perplexity_without_oov": approx((3 / 8 * 1 / 5) ** (-1 / 2)),
        "average_log_likelihood": approx(-math.log2(perplexity)),
        "unknown_fraction": approx([1 / 3, 2 / 3]),
        "bits_per_character": approx(3 * math.log2(perplexity) / 4),
    }
    table = cli("eval", laplace, "dev.txt", "t.txt")[0].splitlines()
    assert len(table) == 3 and table[1].split()[:5] == ["dev.txt", "1", "3", "33.33%", "4.536"]


def test_an_infinite_figure_is_null(cli):
    Path("dev.txt").write_text("c a\n")
    cli("train", "t.txt", "--smoothing", "mle", "--output", "m.ngk")
    assert json.loads(cli("eval", "m.ngk", "dev.txt", "--json")[0])["perplexity"] is None


def test_score_keeps_rows_aligned(cli, laplace):
    Path("lines.txt").write_text("a b\n\nz\n\n")
    scores = [10 ** float(line) for line in cli("score", laplace, "lines.txt")[0].splitlines()]
    assert scores == approx([3 / 98, 1 / 8, 1 / 40, 1 / 8], rel=1e-5)
    detail = cli("score", laplace, "lines.txt", "--per-word")[0].splitlines()
    assert detail[2] == "-1.602060\tz -0.903090 1\t</s> -0.698970 1"


def test_score_without_markers(cli, laplace):
    Path("lines.txt").write_text("a b\n\n")
    for options, expected in [
        (["--no-bos"], [3 / 14 * 2 / 7 * 2 / 7, 4 / 14]),
        (["--no-eos"], [3 / 8 * 2 / 7, 1]),
        (["--no-bos", "--no-eos"], [3 / 14 * 2 / 7, 1]),
    ]:
        out = cli("score", laplace, "lines.txt", *options)[0]
        assert [10 ** float(line) for line in out.split()] == approx(expected, rel=1e-5)
    out = cli("score", laplace, "lines.txt", *options, "--per-word")[0]
    assert out == "-1.213075\ta -0.669007 1\tb -0.544068 2\n0.000000\n"


def test_a_control_character_is_a_character(cli, laplace):
    Path("odd.txt").write_text("\x01")
    assert cli("eval", laplace, "odd.txt")[0].split()[-1] == f"{math.log2(40) / 2:.3f}"


def test_a_bug_is_not_taken_for_ctrl_c(cli, laplace, monkeypatch):
    def bug(_):
        raise EOFError("a bug")

    monkeypatch.setattr(nk.NgramModel, "info", bug)
    with pytest.raises(EOFError, match="a bug"):
        cli("info", laplace)


def test_patterns_name_several_models(cli, laplace):
    cli("train", "t.txt", "--output", "n.ngk")
    out = cli("mix", "*.ngk", "--weights", 0.75, 0.25, "--output", "mixed.arpa")[0]
    assert out == "weight 0.7500  m.ngk\nweight 0.2500  n.ngk\n"


@windows_only
def test_a_pattern_gives_a_row_for_each_text_on_windows(cli, laplace):
    Path("u.txt").write_text("a\n")
    assert cli("eval", laplace, "*.txt") == cli("eval", laplace, "t.txt", "u.txt")


def test_score_answers_each_line_of_a_pipe_as_it_comes(laplace):
    command = [sys.executable, "-m", "ngramkit", "score", laplace]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(b"z\n")
            process.stdin.flush()
            assert process.stdout.readline() == b"-1.602060\n"
    assert process.returncode == 0


def test_generate_predict_count_and_info(cli, laplace):
    lines = cli("generate", laplace, "--count", 3, "--prompt", "b", "--seed", 0)[0].splitlines()
    assert [line[0] for line in lines] == ["b"] * 3
    assert cli("predict", laplace, "<s>", "--top", 2)[0] == "a\t0.375\nb\t0.25\n"
    assert cli("count", "t.txt", "--order", 2, "--top", 1)[0] == "</s>\t3\nc </s>\t2\n"
    assert "k=1" in cli("info", laplace)[0]
    assert json.loads(cli("info", laplace, "--json")[0])["ngrams"] == [6, 7]


@pytest.mark.parametrize(
    ("method", "parameter", "saved"),
    [
        ("laplace", "k=.5", {"k": 0.5}),
        ("katz", "cutoff=7", {"cutoff": 7}),
        (
            "kneser-ney",
            "modified=False",
            {"modified": False, "discounts": [[0.1428571] * 3, [0.5555556] * 3]},
        ),
        ("jelinek-mercer", "weights=0.9,0.2", {"weights": [0.9, 0.2], "uniform": True}),
    ],
)
def test_parameters(cli, method, parameter, saved):
    cli(
        "train",
        "t.txt",
        "--order",
        2,
        "--smoothing",
        method,
        "--param",
        parameter,
        "--output",
        "m.ngk",
    )
    assert json.loads(cli("info", "m.ngk", "--json")[0])["parameters"] == saved


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("train missing.txt --output m.ngk", 2, "missing.txt"),
        ("train t.txt -o 3", 2, "No such option"),
        ("train t.txt --output m.ngk --order 0", 1, "order must be"),
        ("train t.txt --output m.ngk --smoothing best", 1, "choose mle, laplace"),
        ("train t.txt --output m.ngk --param k=1", 1, "no parameter 'k'"),
        ("train t.txt --output m.ngk --smoothing laplace --param k=1,2", 1, "takes single numbers"),
        ("train t.txt --output m.ngk --tokenizer words", 1, "choose whitespace"),
        ("train t.txt --output m.ngk --keep-case", 1, "need --tokenizer prose"),
        ("train t.txt --output m.txt", 1, "must end in .ngk"),
        ("train t.txt --output nowhere/m.ngk", 1, "no folder nowhere"),
        ("eval t.txt t.txt", 1, "t.txt is not a model"),
        ("report t.txt --label a --label b", 1, "more labels than texts"),
    ],
)
def test_a_mistake_is_one_line(cli, arguments, status, cause):
    out, err = cli(*arguments.split(), status=status)
    assert (
        not out
        and cause in err.splitlines()[-1].removeprefix("ngramkit: error:")
        and err.count("error:") == 1
    )
    assert [path.name for path in Path().iterdir()] == ["t.txt"]


@pytest.mark.parametrize("command", ngramkit.commands)
def test_help_has_an_example(cli, command):
    assert f"ngramkit {command} " in cli(command, "--help")[0].split("Example")[1]


def test_help_has_the_main_job_first_and_every_command_once(cli):
    listed = re.findall(r"^  ([a-z]+)  +[A-Z]", cli("--help")[0], re.MULTILINE)
    assert listed[:4] == ["report", "train", "eval", "generate"]
    assert sorted(listed) == sorted(ngramkit.commands)


def test_help_lists_every_method(cli):
    assert all(f"  {name} " in cli("train", "--help")[0] for name in METHODS)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("info m.ngk", 0),
        ("info packed.ngk", 0),
        ("train t.txt --output m.txt", 1),
        ("train t.txt --output x.ngk --smoothing unheard-of", 1),
        ("prune m.ngk --size 5 --output m.txt", 1),
    ],
)
def test_info_and_refusals_need_no_numba(tmp_path, arguments, status):
    (tmp_path / "t.txt").write_text("a b\n")
    (model := nk.NgramModel(nk.NgramCounter(["a b"]))).save(tmp_path / "m.ngk")
    nk.pack(model).save(tmp_path / "packed.ngk")
    script = (
        f"import sys, ngramkit.cli.main as cli; assert cli.run({arguments.split()}) == {status};"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_importing_and_help_load_nothing_heavy():
    script = (
        "import sys, ngramkit.cli.main as cli; cli.run(['train', '--help']);"
        "sys.exit(bool({'numpy', 'nltk', 'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
