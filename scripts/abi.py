"""Records the library's ABI with libabigail, or checks that programs built for a recorded one still work.

libabigail reads debugging information. So that the library need not be built again with that, and so that its
private structs stay out of the record, it is given a small library made from the public headers: a pointer to
each public struct and enum, and to the type of each function that the real library exports.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree


def exported_symbols(library: Path) -> list[str]:
    listing = ["nm", "--dynamic", "--defined-only", "--just-symbols", library]
    return subprocess.check_output(listing, text=True).split()


def record(include: Path, library: Path, destination: Path, work: Path) -> None:
    headers = sorted(include.glob("rushlight/*.h"))
    text = "".join(header.read_text() for header in headers)
    types = re.findall(r"} (rush_\w+);", text)
    lines = [f"#include <rushlight/{header.name}>" for header in headers]
    lines += [f"__typeof__({name}) *abi_{name};" for name in sorted([*types, *exported_symbols(library)])]
    (work / "abi.c").write_text("\n".join(lines))

    compiler = ["gcc", "-g", "-shared", "-nostdlib", "-I", include.resolve(), "abi.c", "-o", "abi.so"]
    subprocess.run(compiler, cwd=work, check=True)
    portable = ["--no-architecture", "--no-comp-dir-path", "--no-corpus-path", "--no-show-locs"]
    # Types that are named by their hash keep their lines when others are added.
    writer = ["abidw", *portable, "--type-id-style", "hash", "abi.so"]
    destination.write_bytes(subprocess.check_output(writer, cwd=work))


def growable_structs(abi: ElementTree.ElementTree) -> dict[str, ElementTree.Element]:
    return {
        struct.attrib["name"]: struct
        for struct in abi.iter("class-decl")
        if struct.find("data-member[1]/var-decl[@name='struct_size']") is not None
    }


def drop_appended_fields(current: Path, baseline: Path) -> None:
    """Cuts each struct that starts with struct_size to the size that older programs pass.

    A suppression in abidiff would also hide the struct's other changes. A field in what was padding stays,
    and is reported: struct_size could not tell whether a program had set it.
    """
    abi = ElementTree.parse(current)
    structs = growable_structs(abi)
    for name, old in growable_structs(ElementTree.parse(baseline)).items():
        new, old_size = structs.get(name), int(old.attrib["size-in-bits"])
        if new is None or int(new.attrib["size-in-bits"]) <= old_size:
            continue
        new.set("size-in-bits", str(old_size))
        for field in new.findall("data-member"):
            if int(field.attrib["layout-offset-in-bits"]) >= old_size:
                new.remove(field)
    abi.write(current)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("include", type=Path, help="the folder that holds rushlight/*.h")
    parser.add_argument("library", type=Path, help="the shared library")
    parser.add_argument("baseline", type=Path)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        if arguments.action == "record":
            record(arguments.include, arguments.library, arguments.baseline, work)
            return 0
        current = work / "current.xml"
        record(arguments.include, arguments.library, current, work)
        drop_appended_fields(current, arguments.baseline)
        comparison = ["abidiff", "--no-default-suppression", "--no-added-syms", arguments.baseline, current]
        return subprocess.run(comparison, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
