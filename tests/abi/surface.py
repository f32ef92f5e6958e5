"""Finds what a build offers to programs and scripts, as one fact a line."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.abi.fortran import module_facts

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ["warpfold.h", "warpfold_ladder.h"]
STRUCT = re.compile(r"typedef struct (\w+) \{(.*?)\} \1;")
FUNCTION = re.compile(r"WF_API ([^;]*?(\w+)\([^;]*);")


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, stdout=subprocess.PIPE, text=True, check=True, env={**os.environ, "LC_ALL": "C"}
    ).stdout


def exports(library: Path) -> list[str]:
    """Less those of src/api/private.h, which are not for programs."""
    private = FUNCTION.findall(" ".join((ROOT / "src/api/private.h").read_text().split()))
    lines = output_of("nm", "--dynamic", "--defined-only", library).splitlines()
    return sorted({line.split()[-1] for line in lines} - {name for _, name in private})


def soname(library: Path) -> str:
    (name,) = re.findall(r"soname: \[(.*)\]", output_of("readelf", "--dynamic", library))
    return str(name)


@dataclass
class Headers:
    """The headers' text, less comments and line breaks."""

    declarations: str
    macros: dict[str, str]

    @classmethod
    def read(cls, names: Sequence[str] = HEADERS) -> "Headers":
        text = "".join((ROOT / "include" / name).read_text() for name in names)
        text = re.sub(r"/\*.*?\*/|\\\n", " ", text, flags=re.S)
        macros = re.findall(r"^#define (?!WF_API|WF_VERSION_)(WF_\S+) +(.*?) *$", text, re.M)
        return cls(" ".join(re.sub(r"^#.*", "", text, flags=re.M).split()), dict(macros))

    def functions(self) -> dict[str, str]:
        return {name: whole for whole, name in FUNCTION.findall(self.declarations)}

    def typedefs(self) -> list[str]:
        return re.findall(r"typedef [^{;]*(?=;)", self.declarations)

    def constants(self) -> list[str]:
        enumerated = re.findall(r"[{,] (WF_\w+)(?= =|,| \})", self.declarations)
        return enumerated + [name for name in self.macros if "(" not in name]

    def enums(self) -> dict[str, list[str]]:
        """The constants of each enumeration that has a name."""
        found = re.findall(r"enum (\w+) \{(.*?)\}", self.declarations)
        return {name: re.findall(r"\bWF_\w+", body) for name, body in found}

    def structs(self) -> dict[str, dict[str, str]]:
        return {name: fields_of(body) for name, body in STRUCT.findall(self.declarations)}


def fields_of(body: str) -> dict[str, str]:
    """Each field's own declaration, by its name."""
    fields = {}
    for line in filter(None, map(str.strip, body.split(";"))):
        if callback := re.search(r"\(\*(\w+)\)", line):
            fields[callback[1]] = line
            continue
        first, *others = line.split(", ")
        kind = first.rpartition(" ")[0]
        for each in [first, *(f"{kind} {other}" for other in others)]:
            fields[re.findall(r"\w+", each.partition("[")[0])[-1]] = each
    return fields


def evaluate(expressions: list[str]) -> dict[str, int]:
    """Asks the C compiler."""
    lines = [f"#include <{name}>" for name in ["stddef.h", "stdio.h", *HEADERS]]
    lines += ["int main(void) {"]
    lines += [f'printf("%lld\\n", (long long)({each}));' for each in expressions]
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "probe.c"), Path(folder, "probe")
        source.write_text("\n".join([*lines, "}\n"]))
        output_of(os.environ.get("CC", "cc"), f"-I{ROOT}/include", source, "-o", program)
        return dict(zip(expressions, map(int, output_of(program).split())))


def struct_facts(headers: Headers) -> list[str]:
    """A struct that starts with its size may grow, so only another one has its size recorded."""
    structs = headers.structs()
    asked = [f"sizeof({name})" for name in structs]
    for name, fields in structs.items():
        for field in fields:
            asked += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    answers = iter(evaluate(asked).values())
    sizes = {name: next(answers) for name in structs}
    facts = []
    for name, fields in structs.items():
        filled = 0
        for declaration in fields.values():
            offset, size = next(answers), next(answers)
            filled += size
            facts.append(f"field of {name} in bytes {offset} to {offset + size - 1}: {declaration}")
        # An old caller's padding could hold anything, where a later release would see a field.
        assert filled == sizes[name], f"{name} has padding"
        if next(iter(fields)) != "size":
            facts.append(f"struct {name} has {sizes[name]} bytes")
    return facts


def library_facts(library: Path) -> list[str]:
    headers = Headers.read()
    functions = headers.functions()
    return [
        f"soname {soname(library)}",
        *(f"export {functions.get(name, name)}" for name in exports(library)),
        *headers.typedefs(),
        *(f"enum {name}" for name in headers.enums()),
        *(f"constant {name} = {value}" for name, value in evaluate(headers.constants()).items()),
        *(f"macro {name} {body}" for name, body in headers.macros.items() if "(" in name),
        *struct_facts(headers),
    ]


def mpi_facts() -> list[str]:
    """From the header, since the library is optional. tests/mpi shows that it exports them."""
    headers = Headers.read(["warpfold_mpi.h"])
    inline = re.findall(r"static inline [^{]*\)", headers.declarations)
    return [*(f"export {each}" for each in headers.functions().values()), *inline]


def device_facts() -> list[str]:
    """The device header's public declarations, and the layouts of cells, which may be saved."""
    text = Headers.read(["warpfold_device.cuh"]).declarations
    public = re.sub(r"namespace wf_detail \{.*?\} // namespace wf_detail", "", text)
    declared = r"(?:template <[^>]*> )?(?:struct wf_\w+|(?:\w+ )+wf_\w+\([^)]*\))(?= \{)"
    return re.findall(declared, public) + re.findall(r"struct layout<\w+> \{.*?\}", text)


def command_facts(program: Path) -> list[str]:
    overview = output_of(program, "--help")
    listed = overview.partition("\nCommands:\n")[2].partition("\n\n")[0]
    facts = []
    for command in re.findall(r"^  (\w+)", listed, re.M):
        text = output_of(program, command, "--help")
        facts.append(f"command {command}")
        for letter, name, value in re.findall(r"^  (?:(-\w), )?(--[a-z-]+)( [A-Z])?", text, re.M):
            for flag in filter(None, (name, letter)):
                facts.append(f"option of {command}: {flag}{' VALUE' if value else ''}")
    return facts


def route_facts() -> list[str]:
    """From the source, since the server is optional. tests/web shows that they answer."""
    sources = {path.name: path.read_text() for path in sorted((ROOT / "apps/web").glob("*.c"))}
    defined = re.findall(
        r'const route (\w+) = \{\s*"(\w+)",\s*"(/api/.*?)"', "".join(sources.values())
    )
    served = sources["http.c"]
    return [f"route {method} {path}" for name, method, path in defined if f"&{name}" in served]


def all_facts(build: Path) -> dict[str, list[str]]:
    """By the name of the file that records them."""
    return {
        "library.txt": library_facts(build / "libwarpfold.so"),
        "device.txt": device_facts(),
        "mpi.txt": mpi_facts(),
        "fortran.txt": module_facts(ROOT / "bindings/fortran/warpfold.f90"),
        "mpi_fortran.txt": module_facts(ROOT / "bindings/fortran/warpfold_mpi.f90"),
        "commands.txt": command_facts(build / "warpfold"),
        "routes.txt": route_facts(),
    }
