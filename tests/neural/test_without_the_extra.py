import subprocess
import sys


def test_nothing_else_imports_pytorch_and_its_absence_names_the_extra(tmp_path):
    (tmp_path / "t.txt").write_text("a b\n")
    script = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import ngramkit as nk
from ngramkit.cli.main import run
assert run("train t.txt --output m.ngk".split()) == 0 and nk.load("m.ngk")
sys.exit(run("train t.txt --neural recurrent --output n.ngk".split()))
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == 1 and b"pip install '.[neural]'" in result.stderr
