"""The `regkit` command. Heavy imports wait until the arguments are known to need them."""

import argparse
import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from regkit.cli.library import Library
from regkit.cli.overrides import Typed, parse_arguments, values_of
from regkit.config.schema import validate
from regkit.errors import RegkitError
from regkit.support.progress import activity
from regkit.support.secrets import redacted
from regkit.support.version import __version__

if TYPE_CHECKING:
    from regkit.result import Result
    from regkit.store.config import Request

REFUSED, INTERRUPTED = 2, 130
_FILE_SETTINGS = [
    f"dataset.{name}"
    for name in ("decimal", "header", "sheet", "encoding", "na_values", "day_first")
]


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, *positional: str) -> None:
        super().__init__(f"regkit {command}".strip(), add_help=False, allow_abbrev=False)
        for name in positional:
            self.add_argument(name, type=Path, metavar=name.upper())
        self.add_argument("settings", nargs="*", default=[])

    def error(self, message: str) -> NoReturn:
        raise RegkitError(f"{self.prog}: {redacted(message)}. `regkit --help` has the usage.")


def run(*arguments: str, data: Any = None) -> "Result":
    """Run a tracked sweep, as the command line does but without printing.

    Parameters
    ----------
    *arguments
        Those of the command line, one to a string. `regkit --help` lists the settings.
    data : data frame, optional
        In place of `dataset=`: a frame of pandas, polars or Arrow, taken as typed. All of it is
        kept in the folder as data.parquet, so that the sweep can run again. MLflow does not get it.

    Returns
    -------
    Result
        Its `folder` has the tables, the model and the report.

    Examples
    --------
    >>> regkit.run("dataset=houses.csv", "target=price", "degree=1,2,3").best
    >>> regkit.run("auto", "houses.csv", "target=price").best
    >>> regkit.run("experiment=auto", "target=price", data=houses).best
    """
    options = _sweep_parser().parse_intermixed_args(arguments)
    if options.cfg:
        raise RegkitError(
            "regkit.run always runs the sweep, so it cannot take --cfg job. To print the settings,"
            " use the command line."
        )
    with activity("Starting"):
        from regkit.result import Result
        from regkit.workflow import execute

        finished = execute(_request(options, arguments, data))
    for warning in finished.warnings:
        warnings.warn(warning, stacklevel=2)
    return Result(finished.result, finished.sweep, finished.folder)


def console() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(200_000, 20, 20)  # imports make many objects and little garbage
    code = main(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    if code == INTERRUPTED:
        atexit._run_exitfuncs()
        os._exit(code)  # a thread deep in a factorisation is not worth waiting for
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str]) -> int:
    try:
        if {"-h", "--help"} & set(arguments) or not arguments:
            return _help(arguments)
        if arguments[0] == "--version":
            print(f"regkit {__version__}")
            return 0
        command = _COMMANDS.get(arguments[0])
        return command(arguments[1:]) if command else _sweep(arguments)
    except RegkitError as error:
        print(f"error: {error}", file=sys.stderr)
    except MemoryError:
        print("error: Out of memory. Lower degree, or use fewer features or rows.", file=sys.stderr)
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"error: {error}.", file=sys.stderr)
    except KeyboardInterrupt as interruption:
        print(f"\nInterrupted. {interruption}".rstrip(), file=sys.stderr, flush=True)
        return INTERRUPTED
    return REFUSED


def _sweep_parser() -> _Parser:
    parser = _Parser("")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("-cp", "--config-path", type=Path)
    parser.add_argument("-cn", "--config-name")
    parser.add_argument("-sc", "--shell-completion", action="store_true")
    return parser


def _folder_parser(command: str, *more: str) -> _Parser:
    parser = _Parser(command, "folder", *more)
    parser.add_argument("--trust", action="store_true")
    return parser


def _request(options: argparse.Namespace, arguments: Sequence[str], data: Any = None) -> "Request":
    library = Library.of(options.config_dir, options.config_path, options.config_name)
    if options.settings[:1] == ["auto"] and data is not None:
        raise RegkitError("auto takes a file. With data=, write experiment=auto and name no file.")
    if options.settings[:1] == ["auto"]:
        typed = _expand_auto(options.settings[1:], library)
    else:
        typed = parse_arguments(options.settings, library.own_groups)
    from regkit.cli.request import build_request, build_request_on

    if data is not None:
        return build_request_on(data, typed, library, arguments)
    return build_request(typed, library, arguments)


def _expand_auto(words: Sequence[str], library: Library) -> Typed:
    """`auto FILE ...` is short for `experiment=auto dataset=FILE ...`."""
    if not words or ("=" in words[0] and not os.path.exists(words[0])):  # noqa: PTH110
        raise RegkitError("regkit auto needs a file first: regkit auto FILE target=COLUMN.")
    typed = parse_arguments(words[1:], library.own_groups)
    for name in ("experiment", "dataset"):
        if name in typed:
            raise RegkitError(f"regkit auto FILE sets {name} itself. Leave out {name}= or auto.")
    return {"experiment": "auto", "dataset": words[0], **typed}


def _library(arguments: Sequence[str]) -> Library:
    options = _sweep_parser().parse_known_intermixed_args(arguments)[0]
    return Library.of(options.config_dir, options.config_path, options.config_name)


def _allowed(settings: Sequence[str], *names: str) -> dict[str, Any]:
    typed = parse_arguments(settings)
    if others := typed.keys() - set(names):
        raise RegkitError(f"{others.pop()} cannot be set here; only {', '.join(names)} can.")
    return {name: validate(name, text and values_of(name, text)[0]) for name, text in typed.items()}


def _help(arguments: Sequence[str]) -> int:
    from regkit.cli.help import help_lines

    print("\n".join(help_lines(_library(arguments))))
    return 0


def _studies(arguments: Sequence[str]) -> int:
    from regkit.cli.help import study_lines

    print("\n".join(study_lines(_library(arguments))))
    return 0


def _sweep(arguments: Sequence[str]) -> int:
    options = _sweep_parser().parse_intermixed_args(arguments)
    if options.shell_completion:
        from regkit.cli.completion import complete

        complete(options.settings, ["auto", *_COMMANDS])
        return 0
    with activity("Starting"):
        request = _request(options, arguments)
        from regkit.cli import sweeping

        return sweeping.print_settings(request) if options.cfg else sweeping.execute(request)


@activity("Starting")
def _resume(arguments: Sequence[str]) -> int:
    options = _folder_parser("resume").parse_intermixed_args(arguments)
    changes = _allowed(options.settings, "n_jobs", "cluster", "tracking_uri", "name")
    from regkit.cli import sweeping

    return sweeping.resume(options.folder, changes, options.trust)


@activity("Running the sweep again")
def _rerun(arguments: Sequence[str]) -> int:
    options = _folder_parser("rerun").parse_intermixed_args(arguments)
    from regkit.cli.rerun import rerun

    return rerun(options.folder, _allowed(options.settings, "n_jobs", "cluster"), options.trust)


@activity("Starting")
def _predict(arguments: Sequence[str]) -> int:
    parser = _folder_parser("predict", "file")
    parser.add_argument("--interval", type=float)
    parser.add_argument("--problem", type=int)
    parser.add_argument("--trial", type=int)
    options = parser.parse_intermixed_args(arguments)
    reading = _allowed(options.settings, *_FILE_SETTINGS)
    from regkit.cli.predict import choose_model, predict

    model = choose_model(options.folder, options.problem, options.trial, options.trust)
    predict(model, options.file, options.interval, reading)
    return 0


def _compare(arguments: Sequence[str]) -> int:
    parser = _Parser("compare")
    parser.add_argument("--format", choices=["text", "markdown", "latex", "csv"], default="text")
    parser.add_argument("--figure", default="outputs/comparison.png")
    options = parser.parse_intermixed_args(arguments)
    from regkit.cli.compare import compare

    compare(options.settings, options.format, options.figure)  # here they are all folders
    return 0


def _ui(arguments: Sequence[str]) -> int:
    parser = _Parser("ui")
    parser.add_argument("-p", "--port", type=int)
    options = parser.parse_intermixed_args(arguments)
    from regkit.store.tracking.address import Address
    from regkit.store.tracking.ui import serve

    if not (address := Address.of(_allowed(options.settings, "tracking_uri").get("tracking_uri"))):
        raise RegkitError("tracking_uri=none has nothing to show. Name a store.")
    with suppress(KeyboardInterrupt):
        serve(address, options.port, lambda link: print(f"Latest sweep: {link}", flush=True))
    return 0


_COMMANDS = {
    "studies": _studies,
    "resume": _resume,
    "rerun": _rerun,
    "predict": _predict,
    "compare": _compare,
    "ui": _ui,
}
