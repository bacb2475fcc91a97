"""Tab completion. Hydra writes the shell's script, and regkit answers its queries.

Hydra's own answers would know only the keys that the YAML files happen to have.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from regkit.cli.library import MAIN_GROUPS, Library
from regkit.config.schema import SETTINGS
from regkit.config.values import FLAG
from regkit.errors import RegkitError

_FLAGS = ("--cfg", "--config-dir", "--config-name", "--config-path", "--help", "--multirun")
_PATH_SETTINGS = ("dataset", "dataset.path", "output_dir", "plugins")


def complete(arguments: Sequence[str], commands: Sequence[str]) -> None:
    """`arguments` follow -sc, as in install=bash."""
    found = re.fullmatch(r"(install|uninstall|query)=(bash|zsh|fish)", " ".join(arguments))
    if not found:
        raise RegkitError(
            "-sc takes install=SHELL or uninstall=SHELL, where SHELL is bash, zsh or fish, as in:"
            ' eval "$(regkit -sc install=bash)"'
        )
    action, shell = found.groups()
    if action == "query":
        words = re.split(r"\s+", os.environ.get("COMP_LINE", "regkit ").lstrip())[1:] or [""]
        print(*_completions(words, commands), sep="\n" if shell == "fish" else " ")
    else:
        _print_script(action, shell)


def _print_script(action: str, shell: str) -> None:
    from hydra.core.global_hydra import GlobalHydra
    from hydra.core.plugins import Plugins
    from hydra.plugins.completion_plugin import CompletionPlugin

    from regkit.cli.compose import own_hydra

    with own_hydra():
        for plugin in Plugins.instance().discover(CompletionPlugin):
            if issubclass(plugin, CompletionPlugin) and plugin.provides() == shell:
                getattr(plugin(GlobalHydra.instance().config_loader()), action)()


def _completions(words: list[str], commands: Sequence[str]) -> list[str]:
    """For the last of the words. With none, the shell offers the names of files."""
    *before, word = words
    takes_file = before == ["auto"] or (before and before[0] in set(commands) - {"auto", "studies"})
    if takes_file or (before and re.fullmatch(r"-c[dpn]|--config-\w+", before[-1])):
        return []
    library = _library(before)
    key, equals, text = word.partition("=")
    if equals:
        last = text.rpartition(",")[2]  # the values before it stay
        choices = [word.removesuffix(last) + v for v in _values(key.lstrip("+"), last, library)]
    elif word.startswith("-"):
        choices = list(_FLAGS)
    else:
        prefix = word[: len(word) - len(word.lstrip("+~"))]
        ending = "" if prefix == "~" else "="
        choices = [prefix + name + ending for name in (*SETTINGS, *library.own_groups)]
        choices += [] if before else commands
    return sorted({choice for choice in choices if choice.startswith(word)})


def _library(words: list[str]) -> Library:
    def folder(*flags: str) -> Path | None:
        found = re.search(rf"(?:^| )(?:{'|'.join(flags)})[ =](\S+)", " ".join(words))
        return Path(found[1]).expanduser() if found else None

    with suppress(RegkitError):  # a line that is half typed gets no errors
        return Library.of(folder("-cd", "--config-dir"), folder("-cp", "--config-path"))
    return Library()


def _values(name: str, start: str, library: Library) -> list[str]:
    values = list(library.options(name)) if name in (*MAIN_GROUPS, *library.own_groups) else []
    if setting := SETTINGS.get(name):
        values += ["true", "false"] if setting.kind is FLAG else setting.kind.words
    if name in _PATH_SETTINGS and (start or name != "dataset"):
        folder = start[: start.rfind("/") + 1]
        with suppress(OSError):
            paths = list(Path(folder).expanduser().iterdir())
            values += [folder + path.name + "/" * path.is_dir() for path in paths]
    return values
