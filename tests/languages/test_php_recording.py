"""PHP's recorder, beyond what every language must do."""

import re

from tests.languages.test_recording import record
from tests.recording.test_python import ask, changes
from tests.support.agent import headline


def test_the_program_does_just_what_it_does_unrecorded(agent, project):
    source = r"""
        <?php
        declare(strict_types=1);
        namespace Shop;
        class Box {
            private array $rows = [];
            function __construct(public int $size = 1) {}
            function __get($name) { echo "get "; return 1; }
            function __isset($name) { echo "isset "; return true; }
            function __destruct() { echo "freed "; }
            function &rows() { return $this->rows; }
        }
        function pairs() { $sent = yield 1; yield 'key' => $sent; }
        $box = new Box();
        $rows = &$box->rows();
        $rows[] = $box->magic;
        $box = null;
        foreach (pairs() as $key => $value) echo "$key=$value ";
        foreach ([[1, 2]] as [$a, $b]): echo $a + $b; endforeach;
        if (!$a) echo 1; else if ($b) echo 2; else echo 3;
        preg_match('/(a)/', 'a', $found);
        file_put_contents($file = tempnam('/tmp', 'x'), $found[1], LOCK_EX);
        echo " {$rows[0]} ", file_get_contents($file), unlink($file), __LINE__, basename(__FILE__);
        ?>
        <?php foreach ($rows as $row) { ?>[<?= $row ?>]<?php } ?>
    """
    project.write(source, "main.php")
    plain = agent.start(program="main.php").partition("output\n")[2]
    assert plain == "  get freed 0=1 key= 32 1 a122main.php[1]"
    recorded = agent.call("restart_debugging", record=["*"])
    assert "Box::__construct#1($this=Box(" in recorded and recorded.partition("output\n")[2] == plain, (
        recorded
    )


def test_a_copy_of_an_array_keeps_the_origins_that_it_had(agent, project):
    source = """
        <?php
        function main($argc) {
            $rows = [];
            $rows['n'] = $argc - 1; // @made
            $copy = $rows;
            $rows['n'] = $argc * 0; // @other
            $got = $copy['n'];
        }
        main($argc);
    """
    record(agent, "main.php", source)
    origin = ask(agent, view="origin", variable="got")
    assert project.place("made") in origin.splitlines()[0] and project.place("other") not in origin, origin


def test_an_included_file_ends_and_a_kill_loses_nothing(agent, project):
    project.write("<?php\n$limit = 3;\nreturn $limit;", "config.php")
    source = """
        <?php
        function kill() {
            $reason = 'killed';
            posix_kill(getmypid(), 9); // @kill
        }
        $limit = require __DIR__ . '/config.php';
        kill();
    """
    reply = record(agent, "main.php", source)
    assert "SIGKILL" in headline(reply) and ask(agent, function="config.php").startswith("config.php#1() → 3")
    assert f"\n  kill#1() (never returned)  [at {project.place('kill')}]" in reply, reply
    assert changes(ask(agent, function="kill")) == ['$reason = "killed"']


def test_a_data_provider_is_left_out_and_a_row_is_picked_by_its_arguments(agent, project):
    source = """
        <?php
        function half($n) {
            return intdiv($n, 2);
        }
        final class HalfTest extends PHPUnit\\Framework\\TestCase {
            public static function rows() {
                return [[2, 1], [5, 3], [half(16), 4]];
            }
            #[PHPUnit\\Framework\\Attributes\\DataProvider('rows')]
            public function testHalf($n, $half) {
                $this->assertSame($half, half($n)); // @assert
            }
        }
    """
    project.write(source, "HalfTest.php")
    reply = agent.start(test="HalfTest.php", record=["*"])
    assert re.findall(r"half#\d\(\$n=(\d+)", reply) == ["2", "5", "8"] and project.place("assert") in reply, (
        reply
    )
    assert ask(agent, function="testHalf($n=5)").startswith("HalfTest::testHalf#2(")
