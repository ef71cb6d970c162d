"""Fail if the API reference leaves a public name or a parameter undescribed.

A parameter is described by an @param, or by its name in backticks in the function's comment.
Operators, destructors, and defaulted and deleted functions need no comment of their own.

usage: check_reference.py DOXYGEN_XML_FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

DESCRIPTIONS = ["briefdescription", "detaileddescription"]


def text_of(element: Element) -> str:
    return "".join(element.itertext()).strip()


def is_described(entry: Element) -> bool:
    return any(text_of(part) for tag in DESCRIPTIONS for part in entry.findall(tag))


def described_parameters(function: Element) -> set[str]:
    mentions = [
        text_of(mention)
        for tag in DESCRIPTIONS
        for kind in ["parametername", "computeroutput"]
        for mention in function.findall(f"{tag}//{kind}")
    ]
    return set(re.findall(r"\w+", " ".join(mentions)))


def explains_itself(member: Element) -> bool:
    name = member.findtext("name", "")
    is_operator = re.match(r"operator\b", name) is not None and name != "operator()"
    is_generated = re.search(r"=\s*(default|delete)$", member.findtext("argsstring", "")) is not None
    is_friend_class = member.get("kind") == "friend" and not member.findtext("argsstring")
    return is_operator or is_generated or is_friend_class or name.startswith("~")


def place_of(entry: Element) -> str:
    location = entry.find("location")
    return "?" if location is None else f"include/{location.get('file')}:{location.get('line')}"


def member_gaps(member: Element) -> Iterator[str]:
    name = f"{place_of(member)}: {member.findtext('name')}"
    if not is_described(member):
        yield f"{name} has no description"
        return
    parameters = [parameter.text for parameter in member.findall("param/declname") if parameter.text]
    described = described_parameters(member)
    if missing := [parameter for parameter in parameters if parameter not in described]:
        yield f"{name} does not describe {', '.join(missing)}"
    for value in member.findall("enumvalue"):
        if not is_described(value):
            yield f"{name}::{value.findtext('name')} has no description"


def public_compounds(folder: Path) -> Iterator[Element]:
    for path in sorted(folder.glob("*.xml")):
        for compound in ElementTree.parse(path).getroot().findall("compounddef"):
            name = compound.findtext("compoundname", "")
            if name.startswith("latkit") and "::detail" not in name and compound.get("prot", "public") == "public":
                yield compound


def main() -> None:
    gaps: list[str] = []
    names = 0
    for compound in public_compounds(Path(sys.argv[1])):
        if compound.get("kind") in ["class", "struct", "concept"]:
            names += 1
            if not is_described(compound):
                gaps.append(f"{place_of(compound)}: {compound.findtext('compoundname')} has no description")
        for member in compound.findall("sectiondef/memberdef[@prot='public']"):
            names += 1
            if not explains_itself(member):
                gaps += member_gaps(member)
    if names == 0:
        sys.exit(f"{sys.argv[1]} holds no reference")
    print(*sorted(gaps), f"reference: {names} public names, {len(gaps)} gaps", sep="\n")
    sys.exit(1 if gaps else 0)


if __name__ == "__main__":
    main()
