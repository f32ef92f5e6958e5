"""The examples of .NET, once the solution is built. The C# blocks make one program, since each
build takes seconds, and it gets the package as the page says."""

import json
import re
import shutil
from pathlib import Path

from tests.cli.harness import main
from tests.docs.harness import BUILD, DEVICE, SERVER, UNRUN, Example
from tests.docs.pages import ROOT, block_named

APP = BUILD / "dotnet/manual"
PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net8.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <RunAnalyzers>false</RunAnalyzers>
    <NuGetAudit>false</NuGetAudit>
    <EnableDefaultItems>false</EnableDefaultItems>
  </PropertyGroup>
  <ItemGroup><Compile Include="Program.cs" /></ItemGroup>
</Project>
"""
NO_SOURCES = "<configuration><packageSources><clear /></packageSources></configuration>"

# For each block: what goes before it, what to print after it, and what is then printed in all.
SETTINGS = {
    "first": (
        "double[] values = [1e100, 1, -1e100]; long[] host = [long.MaxValue, 1];",
        "{total} {sum}",
        f"1 {2**63}\n",
    ),
    "reductions": (
        """const int cells = 2;
        float[] days = Enumerable.Range(0, 365 * cells).Select(i => (float)i).ToArray();
        double[] temperatures = [1, 20, 300], a = [1, 5], b = [3, 1];
        bool[] isSea = [true, false, true];
        float[][] chunks = [[2, 4, 4, 4], [5, 5, 7, 9]];""",
        "{means[0]} {means[1]} {heat} {l1} {deviation}",
        "364 365 301 6 2\n",
    ),
    "statistics": (
        "",
        "{string.Join(' ', means)} {string.Join(' ', peaks)} {string.Join(' ', lows)}",
        "4 NaN 8 1 -1 0 3 NaN 8\n",
    ),
    "keys": (
        "",
        "{string.Join(' ', sums.Concat(balances))} {string.Join(' ', counts)}",
        "1 0 5 11 20 35 3 0 2\n",
    ),
    "kernels": (
        f'''Device gpu = Device.Open("{DEVICE}");
        int columns = 1000, rows = 600;
        using DeviceBuffer<float> image = gpu.Allocate<float>(columns * rows);
        string source = @"__constant__ float height;
        __global__ void hill(float *image, int columns, int rows) {{
            int x = blockIdx.x * blockDim.x + threadIdx.x;
            int y = blockIdx.y * blockDim.y + threadIdx.y;
            if (x < columns && y < rows) image[y * columns + x] = height;
        }}";''',
        "{Reduce.Sum(image)}",
        r"4: \S+ s\n5: \S+ s\n1500000\n",
    ),
}


def program():
    parts = ["using Warpfold;"]
    for name, (before, values, _) in SETTINGS.items():
        block = block_named(f"dotnet.{name}")
        text = block.text.replace("using Warpfold;", "").replace('"cuda"', f'"{DEVICE}"')
        parts += [f'if (args[0] == "{name}") {{', before, f'#line {block.line} "{block.page.name}"']
        parts += [text, "#line default", f'Console.WriteLine($"{values}");', "}"]
    return "\n".join(parts)


class Package(Example):
    def test_install(self):
        shutil.rmtree(APP, ignore_errors=True)
        home = str(Path.cwd())
        self.set_environment(HOME=home, DOTNET_CLI_HOME=home, NUGET_PACKAGES=f"{home}/packages")
        Path(".nuget/NuGet").mkdir(parents=True)
        Path(".nuget/NuGet/NuGet.Config").write_text(NO_SOURCES)
        Path("App.csproj").write_text(PROJECT)
        Path("Program.cs").write_text(program())
        self.run_commands(
            UNRUN,
            re.compile(r"feed/Warpfold\..*\.nupkg"),
            re.compile(r"added successfully"),
            re.compile(r"PackageReference for package 'Warpfold' version .* added"),
            changes={
                "pack bindings": f"pack --no-build '{ROOT}'/bindings",
                "dotnet nuget": "scripts/dotnet.sh nuget",
                "dotnet add": "scripts/dotnet.sh add",
            },
        )
        self.shell(f"scripts/dotnet.sh build --no-restore --verbosity quiet --output '{APP}'")


class Blocks(Example):
    """These run the program that Package has built."""

    def check(self, name):
        printed = self.shell(f"scripts/dotnet.sh '{APP}/App.dll' {name}")
        self.assertRegex(printed, rf"\A{SETTINGS[name][2]}\Z")

    def test_first(self):
        self.check("first")

    def test_reductions(self):
        self.check("reductions")

    def test_statistics(self):
        self.check("statistics")

    def test_keys(self):
        self.check("keys")

    def test_kernels(self):
        self.check("kernels")


class Samples(Example):
    def test_samples(self):
        def rung(printed):
            result = json.loads(printed)
            self.assertEqual((result["count"], result["sum"]), (100_000, result["exact"]))

        built = f"--no-build --configuration Release --project '{ROOT}'/"
        self.run_commands(
            re.compile(r"\AExact sum: 1 "),
            SERVER,
            re.compile(r'"id":"emu"'),
            rung,
            changes={"--project ": built},
        )


if __name__ == "__main__":
    main()
