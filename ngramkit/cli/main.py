"""The `ngramkit` command, and how it ends."""

import errno
import gc
import io
import os
import signal
import sys
import threading
from typing import NoReturn

import click

from ngramkit.cli import (
    corpus_commands,
    job_commands,
    overlap_command,
    query_commands,
    report_command,
    tag_command,
    teaching_commands,
    terminal,
    train_commands,
    transform_commands,
)
from ngramkit.errors import NgramError

_INTERRUPTED = 128 + signal.SIGINT


SECTIONS = {
    "Fit, evaluate and generate": [
        report_command.report,
        train_commands.train,
        query_commands.evaluate,
        query_commands.generate,
    ],
    "Ask a model": [query_commands.score, query_commands.predict, query_commands.info],
    "Show the working": [teaching_commands.explain, teaching_commands.surprisal],
    "Count and tokenize": [train_commands.count, train_commands.tokenize],
    "Make better or smaller models": [
        train_commands.tune,
        transform_commands.mix,
        transform_commands.prune,
        transform_commands.pack,
        transform_commands.convert,
    ],
    "Use models for other jobs": [
        job_commands.filter_documents,
        job_commands.classify,
        job_commands.rank,
        overlap_command.overlap,
    ],
    "Study a corpus": [
        tag_command.tag,
        corpus_commands.collocations,
        corpus_commands.keywords,
        corpus_commands.vectors,
    ],
}


class _Sectioned(click.Group):
    """Lists the commands by section, with the main job first, where click would sort them."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(100)) for each in commands]
                )


@click.group(
    cls=_Sectioned,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="ngramkit")
def ngramkit() -> None:
    """Classical n-gram language models.

    \b
    Examples:
      ngramkit report --output study
      ngramkit train train.txt --tokenizer prose --output model.ngk
      ngramkit eval model.ngk dev.txt
      ngramkit generate model.ngk --prompt "she was"
    """


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. A user's mistake is one line on stderr."""
    try:
        with terminal.messages():
            ngramkit.main(arguments or ["--help"], "ngramkit", standalone_mode=False)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "ngramkit"
        terminal.say(f"error: {error.format_message()} (see {command} --help)")
        return 2
    except NgramError as error:
        terminal.say(f"error: {error}")
    except UnicodeEncodeError as error:
        terminal.say(f"error: {error.object!r:.60} is not valid text; pass it as UTF-8")
    except OSError as error:
        if not _is_closed_pipe(error):
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            terminal.say(f"error: {cause}")
    except MemoryError:
        terminal.say("error: out of memory; give train a --memory budget, or lower --order")
    except (click.Abort, KeyboardInterrupt) as error:
        if isinstance(error.__cause__, EOFError):  # click takes this too for the user giving up.
            raise error.__cause__ from None
        return _INTERRUPTED
    else:
        return 0
    return 1


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to one as an invalid argument."""
    on_windows = os.name == "nt" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or (on_windows and error.filename in (None, "-"))


def main() -> NoReturn:
    """The entry point: set the process up for a command, run it, and exit."""
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    # Windows has no SIGHUP, and under nohup it must stay ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The same bytes on every system.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin beside ours.
    gc.set_threshold(100_000)  # Imports make many objects, and the work makes few.
    status = run(sys.argv[1:])
    if status and sys.stdout:
        # Standard output may be a closed pipe, which Python would try to flush on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if "torch" not in sys.modules:  # Its extensions would print each object that was not freed.
        gc.freeze()  # Or Python would spend a tenth of a second collecting garbage on exit.
    sys.exit(status)


def _interrupt(*_: object) -> None:
    """Stop by an exception, which removes half-written files, but wait for no thread's work."""
    deadline = threading.Timer(0.8, os._exit, [_INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    # Inside a kernel call, Numba may turn the KeyboardInterrupt into another error.
    sys.excepthook = lambda *_: sys.exit(_INTERRUPTED)
    raise KeyboardInterrupt
