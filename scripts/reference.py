"""Writes docs/reference from the command line's parser and the public names' docstrings."""

import argparse
import ast
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from onesense.cli import build_parser

ROOT = Path(__file__).parents[1]
_GENERATED = "<!-- Written by scripts/docs. Edit the help texts and docstrings instead. -->"
Definition = ast.FunctionDef | ast.ClassDef


def commands_page() -> str:
    """A group of flags that several commands share is listed once."""
    commands = list(_commands(build_parser()))
    groups = [(g.title, _flag_table(g._group_actions)) for c in commands for g in _groups(c)[2:]]
    shared = {title: table for title, table in groups if groups.count((title, table)) > 1}
    parts = ["# Commands", _GENERATED]
    for command in commands:
        positional = (a.metavar or a.dest.upper() for a in command._actions if not a.option_strings)
        parts += [f"## {command.prog}", f"`{' '.join([command.prog, *map(str, positional)])}`"]
        parts.append(command.description or "")
        own, links = [], []
        for group in _groups(command):
            if shared.get(group.title) == _flag_table(group._group_actions):
                links.append(f"[{group.title}](#{_anchor(f'Flags: {group.title}')})")
            else:
                own += group._group_actions
        parts += [_flag_table(own), f"Also: {', '.join(links)}." if links else ""]
    for title, table in shared.items():
        parts += [f"## Flags: {title}", table]
    return "\n\n".join(filter(None, parts)) + "\n"


def _commands(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    lists = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    if not lists:
        yield parser
    for command in (command for listed in lists for command in listed.choices.values()):
        yield from _commands(command)


def _groups(command: argparse.ArgumentParser) -> list[argparse._ArgumentGroup]:
    return command._action_groups


def _flag_table(actions: Sequence[argparse.Action]) -> str:
    rows = []
    for action in actions:
        value = (
            "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
        )
        words = [*action.option_strings, *(value if isinstance(value, tuple) else [value])]
        name = " ".join(action.option_strings if action.nargs == 0 else words)
        about = (action.help or "").replace("%%", "%").replace("<", "&lt;")
        if action.dest != "help" and (action.option_strings or about):
            cells = (
                f"`{name}`",
                about + " (required)" * (action.required and bool(action.option_strings)),
            )
            rows.append("| {} | {} |".format(*(cell.replace("|", "\\|").strip() for cell in cells)))
    return "\n".join(["| Argument | |", "|---|---|", *rows]) if rows else ""


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def python_page() -> str:
    """Read from the source, so that no library is imported."""
    stub = ast.parse((ROOT / "toolkit/onesense/__init__.pyi").read_text("utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    public = [
        _find(f"onesense.{node.module}", name.name) for node in imports for name in node.names
    ]
    found = sorted(filter(None, public), key=lambda pair: (pair[1].name.lower(), pair[1].name))
    parts = ["# Python", _GENERATED, "Every name is imported from `onesense`."]
    results: dict[str, ast.ClassDef] = {}
    for module, node in found:
        parts += [f"## {node.name}", _declaration(node), _prose(node)]
        if isinstance(node, ast.FunctionDef) and node.returns:
            _add_typed_dicts(module, node.returns, results)
    parts += ["## Results", "These are plain dictionaries, with the keys that `--json` prints."]
    for name, node in sorted(results.items()):
        parts += [f"### {name}", _declaration(node), _prose(node)]
    return "\n\n".join(filter(None, parts)) + "\n"


@cache
def _statements(module: str) -> list[ast.stmt]:
    path = ROOT.joinpath("toolkit", *module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(file.read_text("utf-8")).body if file.is_file() else []


def _find(module: str, name: str) -> tuple[str, Definition] | None:
    for node in _statements(module):
        if isinstance(node, Definition) and node.name == name:
            return module, node
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return _find(str(node.module), name)
    return None


def _add_typed_dicts(module: str, within: ast.AST, results: dict[str, ast.ClassDef]) -> None:
    for name in (node.id for node in ast.walk(within) if isinstance(node, ast.Name)):
        home, node = _find(module, name) or (module, None)
        if isinstance(node, ast.ClassDef) and name not in results and _is_typed_dict(home, node):
            results[name] = node
            _add_typed_dicts(home, node, results)


def _is_typed_dict(module: str, node: ast.AST) -> bool:
    bases = [ast.unparse(base) for base in getattr(node, "bases", ())]
    inherited = filter(None, (_find(module, base) for base in bases))
    return "TypedDict" in bases or any(_is_typed_dict(*base) for base in inherited)


def _declaration(node: Definition) -> str:
    if isinstance(node, ast.FunctionDef):
        return f"```text\n{_signature(node)}\n```"
    bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
    lines = [ast.unparse(part) for part in node.body if isinstance(part, ast.AnnAssign)]
    return "\n    ".join([f"```text\nclass {node.name}{bases}", *lines]) + "\n```"


def _signature(node: ast.FunctionDef) -> str:
    returned = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    parameters = ast.unparse(node.args)
    if len(node.name + parameters + returned) > 90:
        parameters = "".join(f"\n    {p}," for p in re.split(r", (?=\w+:|\*)", parameters)) + "\n"
    return f"{node.name}({parameters}){returned}"


def _prose(node: Definition) -> str:
    return ast.get_docstring(node) or ""


def main() -> int:
    parser = argparse.ArgumentParser("scripts/docs", description=__doc__)
    parser.add_argument("--check", action="store_true", help="exit 1 if a page is out of date")
    check = parser.parse_args().check
    for name, text in (("commands", commands_page()), ("python", python_page())):
        page = ROOT / f"docs/reference/{name}.md"
        if not check:
            page.parent.mkdir(exist_ok=True)
            page.write_text(text, "utf-8")
        elif not page.is_file() or page.read_text("utf-8") != text:
            print(f"docs/reference/{name}.md is out of date. Run scripts/docs.", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
