"""The `pixlogit` command. Commands import what they need when they run, which keeps `--help` quick."""

import io
import logging
import os
import re
import signal
import sys
import threading
import warnings
from typing import Annotated

import typer

from pixlogit.cli.lesson import lesson
from pixlogit.cli.repeats import Command
from pixlogit.cli.servers import label, serve
from pixlogit.cli.summary import summary
from pixlogit.cli.training import compare, demo, evaluate, train
from pixlogit.cli.using import explain, export, info, predict
from pixlogit.support.errors import PixlogitError, without_passwords
from pixlogit.support.progress import log
from pixlogit.support.version import __version__

# Native code, new threads and libraries that are being loaded each say it in their own way.
_OUT_OF_MEMORY = re.compile("alloc|start new thread|pthread_create|temporarily unavailable|failed to map")
_SECONDS_TO_STOP = 20

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (demo, label, train, predict, serve, evaluate, compare, explain, info, export, summary, lesson):
    app.command(cls=Command)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pixlogit {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A classifier from folders of photos or a table, with a score you can trust."""


def run(arguments: list[str] | None = None) -> None:
    """Always ends in SystemExit. Typer itself deals quietly with Ctrl-C and a closed pipe."""
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        # On Windows, Typer would take `--columns "*"` and `--formula "~ x"` for paths.
        app(arguments, prog_name="pixlogit", windows_expand_args=False)
    except PixlogitError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        sys.exit(without_passwords(f"Error: {error.strerror or error}{where}."))
    except (MemoryError, RuntimeError, ImportError) as error:
        if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        sys.exit("Error: there is not enough memory for this.")
    finally:
        log.removeHandler(handler)


def _stop(number: int, _: object) -> None:
    """A polite kill unwinds like Ctrl-C, which removes what was half written.

    The exception may strike just as a thread pool has taken a lock, and its threads then never end. Hence a deadline.
    """
    deadline = threading.Timer(_SECONDS_TO_STOP, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    warnings.filterwarnings("ignore", module="PIL")  # a photo that cannot be used gets a reason of ours
    # Short of memory, Polars' allocator would complain of its background threads in thousands of lines.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:false")
    os.environ["RUST_BACKTRACE"] = "0"
    for decoder in ("tifffile", "imagecodecs"):
        logging.getLogger(decoder).disabled = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    run()
