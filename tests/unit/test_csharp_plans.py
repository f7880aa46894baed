"""C#'s plans and names, which need no SDK."""

import pytest

from broker.errors import InvalidRequest
from broker.languages.base import EntryPoint, LaunchContext, Project
from broker.languages.csharp import CSHARP
from broker.languages.csharp.netcoredbg.names import function_name, metadata_name
from broker.languages.detection import nearest_project
from tests.languages.dotnet import csproj


def context(files, kind, path=None, name=None, command=()):
    folder = nearest_project(files, CSHARP, path or ".")
    project = Project(
        EntryPoint(kind, path, name, command), folder, files, files.get, False, None, False, None
    )
    return LaunchContext(project, (), folder, False, "/w", "/h", {}, ("python",), "/t/socket", "/w/App.dll")


TESTS = {
    "xunit": "namespace Shop.Tests;\npublic class CartTests { [Fact] public async Task Adds() { } }",
    "NUnit": """
        namespace Shop { namespace Tests {
            class Helper { string brace = "}"; /* class Decoy { */ }
            [TestFixture] public class CartTests { [TestCase(1)] public void Adds(int n) { } }
        } }""",
    "MSTest": """
        namespace Shop.Tests {
            [TestClass] public sealed class CartTests { [TestMethod] public void Adds() { } }
            [TestClass] public class OtherTests { [TestMethod] public void Adds() { } }
        }""",
}


@pytest.mark.parametrize("framework", TESTS)
def test_the_plan_for_each_test_framework(framework):
    text = csproj(
        f'<PackageReference Include="{framework}"/>', properties="", framework="net8.0;net9.0;net48"
    )
    files = {
        "t/T.csproj": text.replace("TargetFramework", "TargetFrameworks"),
        "t/Cart.cs": TESTS[framework],
        "Directory.Packages.props": "<Project/>",
    }
    planned = context(files, "test", "t/Cart.cs", "CartTests::Adds")
    install = CSHARP.install(planned.project)
    assert install.steps[-1] == 'dotnet restore "$WORKSPACE"/t/T.csproj'
    assert set(install.manifests) == {"t/T.csproj", "Directory.Packages.props"}
    assert (
        "dotnet build /w/t/T.csproj --framework net9.0 --configuration Debug"
        in CSHARP.build(planned).steps[-1]
    )
    argv, name = CSHARP.plan(planned).program.argv, "Shop.Tests.CartTests.Adds"
    assert argv[:3] == ("dotnet", "test", "/w/t/T.csproj") and "--no-build" in argv
    assert argv[-2:] == ("--filter", rf"FullyQualifiedName={name}|FullyQualifiedName~{name}\(")


@pytest.mark.parametrize(
    ("text", "is_needed"),
    [
        (csproj(), False),
        (csproj(sdk="Microsoft.NET.Sdk.Web"), False),
        (csproj('<!-- <PackageReference Include="Old"/> -->'), False),
        (csproj(framework="net8.0"), True),
        (csproj(sdk="MSTest.Sdk/3.6.0"), True),
        (csproj(r'<ProjectReference Include="..\Lib\Lib.csproj"/>'), True),
    ],
)
def test_only_a_project_that_needs_packages_is_installed(text, is_needed):
    files = {"App/App.csproj": text, "Lib/Lib.csproj": csproj('<PackageReference Include="Made"/>')}
    assert bool(CSHARP.install(context(files, "program", "App/App.csproj").project)) is is_needed


def test_a_solution_or_folder_means_its_one_program_and_else_lists_them():
    files = {
        "All.sln": 'Project("{1}") = "App", "App\\App.csproj"\nProject("{1}") = "Lib", "Lib\\Lib.csproj"',
        "App/App.csproj": csproj(),
        "Lib/Lib.csproj": csproj(properties=""),
    }
    for path in ("All.sln", "."):
        assert "dotnet build /w/App/App.csproj" in "\n".join(
            CSHARP.build(context(files, "program", path)).steps
        )
    assert CSHARP.plan(context(files, "test", ".")).program.argv[2] == "/w/All.sln"
    with pytest.raises(InvalidRequest, match=r"Name one: App/App\.csproj, Tool/Tool\.csproj"):
        CSHARP.build(context(files | {"Tool/Tool.csproj": csproj()}, "program", "."))
    with pytest.raises(InvalidRequest, match="is in no project"):
        CSHARP.build(context({"a.cs": ""}, "test", "a.cs"))
    with pytest.raises(InvalidRequest, match="is not a test's name"):
        CSHARP.plan(context(files, "test", ".", "a|b"))


def test_the_dotnet_type_of_launch_json_names_a_project():
    fields = {"type": "dotnet", "projectPath": "${workspaceFolder}/App/App.csproj", "stopAtEntry": True}
    assert CSHARP.adapt_configuration(fields) == {
        "type": "dotnet",
        "program": "${workspaceFolder}/App/App.csproj",
        "cwd": "${workspaceFolder}/App",
        "stopOnEntry": True,
    }


def test_the_compilers_names_are_tidied():
    names = {
        "Shop.Cart.<Total>d__1.MoveNext()": "Shop.Cart.Total",
        "Shop.Cart<int>.<Total>d__1<string>.MoveNext()": "Shop.Cart<int>.Total",
        "Program.<<Main>$>d__0.MoveNext()": "Program.Main",
        "Program.<Main>$(String[] args)": "Program.Main",
        "Program.<<Main>$>g__Local|0_1()": "Program.Main.Local",
        "Shop.Cart.<>c.<Total>b__2_0()": "Shop.Cart.Total.<lambda>",
        "Program.<>c__DisplayClass0_0.<<<Main>$>b__0>d.MoveNext()": "Program.Main.<lambda>",
    }
    assert {name: function_name(name) for name in names} == names
    assert metadata_name("A.Map<B.List<int[,]>, int>.Entry?") == "A.Map`2.Entry"
