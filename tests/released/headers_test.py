"""Each released header still provides the public names that it did, by itself or by its includes.

The compiled test includes all headers at once, so it cannot tell which of them provides a name.

usage: headers_test.py [INCLUDE_FOLDER]
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/        # comments
      | ^[ ]*\#(?:\\\n|[^\n])*      # directives
      | \[\[[^\]]*\]\]              # attributes
      | "(?:\\.|[^"\\\n])*"         # strings
      | '(?:\\.[^']*|[^'\\\n])'     # characters""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# Each finds the name in a declaration whose brackets have been emptied.
ALIAS_OR_CONSTANT = re.compile(r"\b(?:using|concept|constexpr)\b[^(=]*?(\w+)\s*(?:=|$)")
TYPE = re.compile(r"\b(?:struct|class|enum)\s+(?!class\b)(\w+)")
FUNCTION = re.compile(r"(?<![:\w])(?!(?:requires|decltype|__attribute__)\b)(\w+)\(\)")


def declarations(source: str) -> Iterator[tuple[str, str, bool]]:
    """For each declaration in a namespace: that namespace, its text up to any body, and whether one follows."""
    namespaces: list[str] = []
    text = ""
    parentheses = braces = 0
    for piece in re.split(r"([(){};])", NOT_CODE.sub(" ", source)):
        if braces:
            braces += (piece == "{") - (piece == "}")
            continue
        parentheses += (piece == "(") - (piece == ")")
        if parentheses or piece not in ("{", "}", ";"):
            text += piece
            continue
        if piece == "}":
            namespaces.pop()
        elif piece == "{" and (opened := re.search(r"\bnamespace\b(.*)", text)):
            namespaces.append(opened[1].strip())
        else:
            braces = int(piece == "{")
            yield "::".join(namespaces), text.strip(), piece == "{"
        text = ""


def without_nested(text: str, opening: str, closing: str) -> str:
    """Empties the outermost pairs of brackets."""
    kept = ""
    depth = 0
    for character in text:
        depth -= character == closing and depth > 0
        if depth == 0:
            kept += character
        depth += character == opening
    return kept


def public_definitions(source: str) -> dict[str, list[str]]:
    """Each name that `source` defines, as headers.txt spells it, with the declaration of each overload."""
    found = defaultdict(list)
    for namespace, text, has_body in declarations(source):
        if "detail" in namespace.split("::"):
            continue
        outline = without_nested(without_nested(text, "(", ")"), "<", ">")
        name = ALIAS_OR_CONSTANT.search(outline)
        if not name and has_body:
            name = TYPE.search(outline) or FUNCTION.search(outline)
        if name:
            found[f"{namespace}::{name[1]}".removeprefix("latkit::")].append(text)
    return found


def reached_from(header: str, includes: dict[str, list[str]]) -> list[str]:
    reached = [header]
    for current in reached:
        reached += [other for other in dict.fromkeys(includes.get(current, [])) if other not in reached]
    return reached


def tokens(text: str) -> str:
    """Spaced so that a search for one such text in another finds whole tokens only."""
    return " " + " ".join(re.findall(r"[\w.]+|\S", text)) + " "


def read_released() -> dict[str, list[str]]:
    text = re.sub(r"#.*", "", (HERE / "headers.txt").read_text(encoding="utf-8"))
    entries = re.findall(r"^(\S+):(.*(?:\n .*)*)", text, re.MULTILINE)
    return {header: words.split() for header, words in entries}


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parents[1] / "include") / "latkit"
    sources = {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in root.rglob("*.?pp")}
    includes = {
        header: re.findall(r"^#\s*include\s*<latkit/(.*?)>", source, re.MULTILINE) for header, source in sources.items()
    }
    definitions = {header: public_definitions(source) for header, source in sources.items()}

    released = read_released()
    released_includes = {header: [w for w in words if w.endswith(".hpp")] for header, words in released.items()}
    released_names = {header: [w for w in words if not w.endswith(".hpp")] for header, words in released.items()}

    problems = []
    for header in released:
        if header not in sources:
            problems.append(f"{header} is gone")
            continue
        provided = defaultdict(list)
        for reached in reached_from(header, includes):
            for name, overloads in definitions.get(reached, {}).items():
                provided[name] += overloads
        for home in reached_from(header, released_includes):
            missing = []
            for entry, count in Counter(released_names[home]).items():
                name, _, part = entry.removesuffix(")").partition("(")
                if sum(not part or tokens(part) in tokens(text) for text in provided[name]) < count:
                    missing.append(entry)
            if missing:
                problems.append(f"{header} no longer provides, of {home}: {' '.join(missing)}")
    print("\n".join(problems) or f"{len(released)} released headers provide what they did")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
