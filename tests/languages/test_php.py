"""What only PHP has: Composer, PHPUnit, its server, and a bridge that must foresee what is caught."""

import io
import json
import re
import zipfile

import pytest

from tests.languages.sample import archives
from tests.support.agent import connect, headline
from tests.support.brokers import HostBroker, build_image, eventually
from tests.support.servers import private_authority, web_server

OFFLINE = {"packagist": False}


@pytest.fixture(scope="module", autouse=True)
def image(broker):
    return broker.cli("images", "build", "php").stdout.strip()


def php(agent, source, *markers, **arguments):
    agent.project.write(f"<?php\n{source}", "main.php")
    return agent.start(None, *markers, **({"program": "main.php"} | arguments))


def resume(agent, action="continue"):
    return agent.call("resume", action=action, wait_seconds=50)


def is_at(agent, reply, marker):
    return f"paused at {agent.project.place(marker)} in " in headline(reply)


def test_only_what_nothing_will_catch_stops_and_only_where_it_was_first_thrown(agent):
    source = r"""
        namespace App;
        use RuntimeException as Trouble;
        function fail(string $why) {
            throw new \OutOfBoundsException($why); // @raise
        }
        function numbers() { yield 1; fail('in a generator'); }
        try { array_map(fn () => fail('under a built-in'), [1]); } catch (Trouble) {}
        try { foreach (numbers() as $n); } catch (\TypeError | \Throwable $e) {}
        try { (new \Fiber(fn () => fail('in a fiber')))->start(); } catch (\Exception) {}
        try {
            fail('for good');
        } catch (\LogicException) {
            echo 'wrong';
        } catch (Trouble $e) {
            echo "rolled back\n";
            throw $e;
        }
    """
    reply = php(agent, source)
    assert is_at(agent, reply, "raise") and "OutOfBoundsException: for good" in reply, reply
    assert '$why = "for good"' in reply
    reply = resume(agent)
    assert headline(reply) == "exited with code 255" and "rolled back" in reply

    agent.stop_all()
    reply = agent.start(program="main.php", exceptions="raised")
    assert "(raised exception)" in reply and "under a built-in" in reply
    agent.stop_all()
    assert headline(agent.start(program="main.php", exceptions="none")) == "exited with code 255"


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("intdiv($size, 0);", "DivisionByZeroError: Division by zero"),
        ("ini_set('memory_limit', '8M'); str_repeat('x', 9 << 20);", "Fatal error: Allowed memory size"),
    ],
)
def test_an_error_in_a_built_in_function_stops_in_its_caller(agent, statement, error):
    reply = php(agent, f"function work($size) {{\n{statement} // @fatal\n}}\nwork(5);")
    assert is_at(agent, reply, "fatal") and error in reply and "$size = 5" in reply, reply
    assert headline(resume(agent)) == "exited with code 255"


def test_endless_recursion_stops_and_is_not_made_worse(agent):
    reply = php(agent, "function descend() { descend(); } // @descend\ndescend();")
    assert is_at(agent, reply, "descend") and "(stack overflow)" in reply, reply
    assert "no stack left" in agent.attempt("evaluate", expressions=["1"])[0]
    assert headline(resume(agent)) == "exited with code 255"


def test_expressions_run_in_any_frame_with_its_class_and_imports(agent):
    source = r"""
        namespace App;
        use ArrayObject as Bag;
        enum Size { case Large; }
        class Till {
            private array $coins = ['a.b' => 1];
            function open() { $float = 10; count_up(); echo "float $float, ", json_encode($this->coins); }
            function __destruct() { echo "\nclosed"; }
        }
        function count_up() {
            $odd = [Size::Large, "\xff\n", 1.0, new Bag([7]), new \DateTime('2020-01-02 UTC')];
            return; // @inner
        }
        (new Till)->open();
        echo "\nend";
    """
    reply = php(agent, source, "inner")
    assert (
        r'$odd = [App\Size::Large, "\xff\n", 1.0, [7], DateTime(2020-01-02 00:00:00.000000 UTC)]' in reply
    ), reply
    assert agent.value("count(new Bag($this->coins)) + $float", frame=1) == "11"
    assert agent.value("$n = 2; return $n * 3;") == "6"
    for wrong, error in [
        ("$flaot", "Undefined variable $flaot"),
        ("1 +", "ParseError"),
        ("no()", "undefined function"),
    ]:
        assert error in agent.attempt("evaluate", expressions=[wrong], frame=1)[0]
    slow = agent.attempt("evaluate", expressions=["while (true) {}"], timeout_seconds=1)[0]
    assert "interrupted" in slow, slow
    assert "$n = 2" in (names := agent.call("get_variables")) and "debug_broker" not in names
    assert "REQUEST_TIME" in agent.call("get_variables", names=["$_SERVER"], count=100)
    agent.call("set_variable", name="float", value="$float + 1", frame=1)
    agent.call("set_variable", name='$this.coins["a.b"]', value="5", frame=1)
    assert '  float 11, {"a.b":5}\n  closed\n  end' in resume(agent)


def test_a_blocked_script_says_where_and_pauses_once_it_can(agent):
    php(agent, "$line = fgets(STDIN); // @read\necho $line; // @next\necho 'more'; // @last")
    assert agent.project.place("read") in agent.call("get_stack")
    assert "blocked in fgets()" in agent.call("pause")
    agent.call("set_breakpoints", breakpoints=[agent.project.at("last")])
    assert is_at(agent, agent.call("send_input", stdin="tea\n", wait_seconds=50), "next")
    assert is_at(agent, resume(agent), "last")


@pytest.mark.parametrize(("earlier", "is_shown"), [(199, True), (200, False)])
def test_a_blocking_function_is_watched_for_200_calls(agent, earlier, is_shown):
    source = f"for ($n = 0; $n < {earlier}; $n++) usleep(1);\necho 'waiting';\nusleep(600_000_000);"
    php(agent, source, wait_seconds=0)
    eventually(lambda: "waiting" in agent.call("read_output"), 50)
    if is_shown:
        eventually(lambda: "usleep" in agent.attempt("get_stack")[0])
    else:
        assert "usleep" not in agent.attempt("get_stack")[0]


def test_a_running_script_shows_its_stack_and_takes_new_breakpoints(agent):
    php(
        agent,
        "function spin() {\necho 'spinning';\nfor (;;) {\n$a = 1; // @spin\n}\n}\nspin();",
        wait_seconds=0,
    )
    eventually(lambda: "spinning" in agent.call("read_output"), 50)
    assert re.search(r"#0 spin main.php:\d", agent.call("get_stack"))
    agent.call("set_breakpoints", breakpoints=[agent.project.at("spin")])
    assert is_at(agent, agent.call("get_status", wait_seconds=50), "spin")


def test_function_breakpoints_go_by_any_ending_of_the_name(agent):
    source = """
        namespace Shop;
        class Cart {
            function total() {
                return 1; // @total
            }
        }
        class Basket extends Cart {}
        (new Basket)->total();
    """
    reply = php(agent, source, breakpoints=[{"function": "Cart::total"}, {"function": "Till.total"}])
    assert is_at(agent, reply, "total") and "(breakpoint b1" in reply
    assert "defines no such function" in agent.call("list_breakpoints")


def test_a_condition_keeps_the_files_namespace_once_xdebug_tests_it(agent, project):
    source = """
        namespace Shop;
        function is_last($n) { return $n == 49 ? 'yes' : ''; }
        foreach (range(0, 99) as $n) {
            $m = $n; // @loop
        }
    """
    project.write(f"<?php\n{source}", "main.php")
    reply = agent.start(program="main.php", breakpoints=[project.at("loop", condition="is_last($n)")])
    assert "$n = 49" in reply and "hit 1)" in reply
    assert headline(resume(agent)) == "exited with code 0"


def test_children_are_followed(agent, project):
    project.write("<?php\n$who = 'spawned';\necho $who; // @spawned", "child.php")
    source = """
        passthru('php child.php');
        if (pcntl_fork() === 0) {
            exit(0); // @forked
        }
        pcntl_wait($status);
        exit(4);
    """
    reply = php(agent, source, "spawned", "forked")
    assert is_at(agent, reply, "spawned") and re.search(r"process \d+ \(child.php\)", reply), reply
    assert is_at(agent, resume(agent), "forked")
    assert headline(resume(agent)) == "exited with code 4"


SERVER = "<?php\n$name = $_GET['name'];\necho \"hello $name\"; // @greet"


def test_the_built_in_server_stops_in_each_request(agent, project):
    project.write(SERVER, "public/index.php")
    points = [project.at("greet", hit_count=2)]
    reply = agent.start(command=["php", "-S", "127.0.0.1:8000", "-t", "public"], breakpoints=points)
    assert headline(reply).startswith("running: listening on port 8000")
    assert "hello Ada" in agent.call("send_input", path="/?name=Ada")
    reply = agent.call("send_input", path="/?name=Bo")
    assert is_at(agent, reply, "greet") and '$name = "Bo"' in reply
    assert "hello Bo" in resume(agent)


def test_the_editors_configurations(agent, project):
    project.write(SERVER, "index.php")
    project.write("<?php\necho $argv[1], getenv('SHOP');", "main.php")
    common = {"type": "php", "request": "launch", "port": 9003}
    script = {"program": "${file}", "args": ["tea"], "runtimeArgs": ["-dxdebug.start_with_request=yes"]}
    script["env"] = {"XDEBUG_MODE": "debug,develop", "XDEBUG_CONFIG": "client_port=${port}", "SHOP": "pot"}
    server = {
        "program": "",
        "runtimeArgs": ["-dxdebug.mode=debug", "-S", "localhost:0"],
        "cwd": "${workspaceRoot}",
    }
    configurations = [common | script | {"name": "script"}, common | server | {"name": "server"}]
    project.write(json.dumps({"configurations": configurations}), ".vscode/launch.json")
    assert "teapot" in agent.start(program="main.php")
    agent.stop_all()
    agent.start(configuration="server", program=None, breakpoints=[project.at("greet")])
    assert is_at(agent, agent.call("send_input", path="/?name=Ada"), "greet")


TESTS = r"""
    <?php
    use PHPUnit\Framework\Attributes\TestWith;
    final class CartTest extends PHPUnit\Framework\TestCase
    {
        public function testExpected(): void { $this->expectException(Exception::class); new DateTime('?'); }
        public function testSkipped(): void { $this->markTestSkipped(); }
        #[TestWith([1])]
        #[TestWith([2])]
        public function testSize(int $size): void
        {
            $cart = new Shop\Cart(); // @new
            $this->assertSame(1, $size); // @assert
        }
        public function testSizeOfNothing(): void
        {
            (new Shop\Cart())->fail();
        }
    }
"""
CART = """
    <?php
    namespace Shop;
    class Cart {
        function __construct() {
            $this->items = []; // @construct
        }
        function fail() {
            throw new \\DomainException('empty'); // @fail
        }
        public array $items;
    }
"""


@pytest.fixture
def shop(project):
    project.write(json.dumps({"autoload": {"psr-4": {"Shop\\": "src"}}}), "composer.json")
    project.write(CART, "src/Cart.php")
    project.write(TESTS, "tests/CartTest.php")


def test_phpunit_stops_at_failures_and_errors_but_not_at_skips_or_expected_exceptions(agent, shop):
    reply = agent.start(test="tests")
    assert is_at(agent, reply, "assert") and "$size = 2" in reply and "2 is identical to 1" in reply, reply
    reply = resume(agent)
    assert is_at(agent, reply, "fail") and "(test failed)" in reply
    assert "Tests: 5" in resume(agent)


def test_one_test_with_its_data_sets_and_steps_that_pass_over_the_autoloader_and_the_runner(agent, shop):
    assert is_at(
        agent, agent.start(None, "new", test="tests/CartTest.php::testSize", exceptions="none"), "new"
    )
    agent.call("remove_breakpoints", all=True)
    assert is_at(agent, resume(agent, "step_into"), "construct")
    assert is_at(agent, resume(agent, "step_out"), "assert")
    assert "in CartTest::testSize" in headline(resume(agent, "step_into"))
    assert "Tests: 2," in resume(agent)


def test_a_test_run_stops_on_entry_in_the_projects_code(agent, shop):
    assert "paused at tests/CartTest.php" in agent.start(test="tests", stop_on_entry=True)


def test_a_composer_script_is_debugged(agent, project):
    project.write(json.dumps({"scripts": {"greet": "@php main.php"}}), "composer.json")
    project.write("<?php\necho 'hello'; // @hello", "main.php")
    assert is_at(agent, agent.start(None, "hello", command=["composer", "greet"]), "hello")
    assert headline(resume(agent)) == "exited with code 0"


def test_a_composer_json_that_is_not_json(agent, project):
    project.write("{", "composer.json")
    project.write("<?php", "main.php")
    assert "composer.json is not JSON" in agent.fails_to_start(program="main.php")


@pytest.mark.slow
def test_the_projects_own_phpunit_comes_from_its_repositories(agent, project, shop):
    # A stand-in that says who it is, and then hands over to Debian's.
    package = {"name": "phpunit/phpunit", "version": "11.0.0", "bin": ["phpunit"]}
    project.write(json.dumps(package), "packages/phpunit/composer.json")
    runner = r"""
        #!/usr/bin/env php
        <?php
        echo "our own\n";
        require $GLOBALS['_composer_autoload_path'];
        require 'PHPUnit/Autoload.php';
        exit((new PHPUnit\TextUI\Application)->run($_SERVER['argv']));
    """
    project.write(runner, "packages/phpunit/phpunit")
    manifest = json.loads((project.root / "composer.json").read_text())
    manifest["repositories"] = [{"type": "path", "url": "packages/*"}, OFFLINE]
    project.write(json.dumps(manifest | {"require-dev": {"phpunit/phpunit": "*"}}), "composer.json")
    for entry in ({"test": "tests/CartTest.php"}, {"command": ["vendor/bin/phpunit", "tests"]}):
        reply = agent.start(**entry)
        assert is_at(agent, reply, "assert") and "our own" in agent.call("read_output"), reply
        agent.stop_all()


def repository(request):
    """Has version 1.0.0 of made/tea."""
    if request.path.endswith(".zip"):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("composer.json", "{}")
            archive.writestr("tea.php", "<?php\nfunction brew($cups) {\n    return $cups * 2;\n}\n")
        return 200, {}, content.getvalue()
    release = {"name": "made/tea", "version": "1.0.0", "autoload": {"files": ["tea.php"]}}
    release["dist"] = {"type": "zip", "url": f"{request.server.url}/tea.zip"}
    return 200, {}, json.dumps({"packages": {"made/tea": {"1.0.0": release}}}).encode()


@pytest.mark.slow
def test_dependencies_come_from_the_mirror(tmp_path, projects, project):
    authority, certificate = private_authority(tmp_path)
    with web_server(repository, certificate) as server:
        settings = {"mirrors": f"php={server.url}", "ca_file": authority, "adapter_archives": archives()}
        mirrored = HostBroker(tmp_path, projects, "docker", **settings).start()
        try:
            with connect(mirrored, project) as agent:
                project.write(json.dumps({"require": {"made/tea": "^1"}}), "composer.json")
                reply = php(
                    agent, "require 'vendor/autoload.php';\necho brew(4);", breakpoints=[{"function": "brew"}]
                )
                assert "paused at vendor/made/tea/tea.php:3" in reply and "$cups = 4" in reply, reply
                agent.stop_all()
                project.write(json.dumps({"require": {"made/absent": "^1"}}), "composer.json")
                assert "made/absent" in agent.fails_to_start(program="main.php")
                agent.stop_all()
            assert {
                record["detail"]["to"] for record in mirrored.audit() if record["action"] == "connect"
            } == {server.address}
        finally:
            mirrored.stop()


@pytest.mark.slow
def test_an_own_image_is_lent_xdebug_or_told_what_it_lacks(agent, image):
    bare = f"FROM {image}\nUSER root\nRUN rm -r /opt/debug-adapter /etc/php/*/cli/conf.d/*xdebug*"
    reply = php(agent, "$a = 1;\necho $a; // @echo", "echo", image=build_image("debug-broker-test-php", bare))
    assert is_at(agent, reply, "echo") and "$a = 1" in reply
    assert "The image has no php" in agent.fails_to_start(program="main.php", image="debian:trixie-slim")
