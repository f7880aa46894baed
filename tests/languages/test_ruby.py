"""What only Ruby has: Bundler, minitest and RSpec, threads, forks and its kinds of launch.json."""

import gzip
import hashlib
import io
import json
import re
import tarfile

import pytest

from tests.languages.sample import archives
from tests.support.agent import connect, headline
from tests.support.brokers import HostBroker, build_image, eventually
from tests.support.servers import private_authority, web_server


@pytest.fixture(scope="module", autouse=True)
def image(broker):
    return broker.cli("images", "build", "ruby").stdout.strip()


def ruby(agent, source, *markers, **arguments):
    agent.project.write(source, "main.rb")
    return agent.start(None, *markers, **({"program": "main.rb"} | arguments))


def resume(agent, action="continue"):
    return agent.call("resume", action=action, wait_seconds=50)


def is_at(agent, reply, marker):
    return f"paused at {agent.project.place(marker)} in " in headline(reply)


def test_values_are_read_and_changed_without_the_programs_help(agent):
    source = """
        class Sly < BasicObject
          def initialize = @depth = 1
          def method_missing(*) = ::Kernel.puts("asked")
        end
        class Till
          def initialize = @coins = { pence: [1], "pounds" => Set[2] }
          def open(drawer)
            odd = [Sly.new, :tea, 1..3, "\\xff", nil]
            puts drawer.instance_variable_get(:@coins).inspect # @open
          end
        end
        Till.new.open(Till.new)
    """
    reply = ruby(agent, source, "open")
    assert r'odd = [Sly(@depth=1), :tea, 1..3, "\xFF", nil]' in reply, reply
    assert 'self = Till(@coins={:pence: [1], "pounds": [2]})' in reply
    assert agent.call("get_variables", names=["@coins[:pence][0]"]).endswith("= 1")
    assert "NameError" in agent.attempt("evaluate", expressions=["drawr"])[0]
    assert "interrupted" in agent.attempt("evaluate", expressions=["loop {}"], timeout_seconds=1)[0]
    assert agent.value("Thread.new { Thread.list.size }.value") == "2"
    agent.call("set_variable", name="drawer.@coins", value="odd.size")
    assert resume(agent).splitlines()[1:] == ["output", "  5"]


def test_a_step_over_enters_the_lines_own_block_and_rescue_clause(agent):
    source = """
        def twice(n) = [n, n].sum { _1 }
        [1, 2].each do |n| # @each
          twice(n) # @body
        end
        begin
          twice(nil) # @fails
        rescue TypeError
          puts "rescued" # @rescue
        end
    """
    ruby(agent, source, "each")
    for marker in ("body", "body", "fails", "rescue"):
        assert is_at(agent, resume(agent, "step_over"), marker)


def test_function_breakpoints_and_debugger_statements(agent):
    source = """
        require "debug"
        module Shop
          class Cart
            def self.make = new # @make
            def total = 1 # @total
          end
        end
        Shop::Cart.make.total
        debugger # @debugger
    """
    points = [{"function": name} for name in ("Shop::Cart.make", "Cart#total", "Till#total")]
    reply = ruby(agent, source, breakpoints=points)
    assert is_at(agent, reply, "make") and "in Shop::Cart.make (breakpoint b1," in reply, reply
    assert "in Shop::Cart#total (breakpoint b2," in resume(agent)
    assert is_at(agent, resume(agent), "debugger")


def test_an_error_that_ends_a_thread_stops_once_and_a_rescued_one_only_if_asked(agent):
    source = """
        Integer("tea") rescue nil # @rescued
        def work(size) = raise(IOError, "jam") # @raise
        Thread.new(3) { work(_1) }.join
    """
    reply = ruby(agent, source)
    assert is_at(agent, reply, "raise") and "IOError: jam" in reply and "size = 3" in reply, reply
    assert headline(resume(agent)) == "exited with code 1"
    agent.stop_all()
    assert is_at(agent, agent.start(program="main.rb", exceptions="raised"), "rescued")
    agent.stop_all()
    assert headline(agent.start(program="main.rb", exceptions="none")) == "exited with code 1"


def test_endless_recursion_stops(agent):
    reply = ruby(agent, "def descend(n) = descend(n + 1) # @descend\ndescend(0)")
    assert is_at(agent, reply, "descend") and "SystemStackError" in reply, reply


def test_threads_that_stop_together_are_shown_in_turn(agent):
    source = """
        3.times.map do |n|
          Thread.new do
            puts n # @work
          end
        end.each(&:join)
    """
    replies = [ruby(agent, source, "work"), resume(agent), resume(agent)]
    assert sorted(re.search(r"n = (\d)", reply)[1] for reply in replies) == ["0", "1", "2"]
    assert headline(resume(agent)) == "exited with code 0"


def test_a_deadlock_shows_where_each_thread_waits(agent, project):
    source = """
        a, b, ready = Mutex.new, Mutex.new, Queue.new
        left = Thread.new do
          a.synchronize { ready.pop; b.lock } # @left
        end
        right = Thread.new do
          b.synchronize { ready << 1; Thread.pass until a.locked?; a.lock } # @right
        end
        Thread.pass until [left, right].all?(&:stop?) && ready.empty?
        puts "stuck"
        left.join # @main
    """
    ruby(agent, source, wait_seconds=0)
    eventually(lambda: "stuck" in agent.call("read_output"), 50)
    stacks = agent.call("get_stack", all_threads=True)
    assert project.place("left") in stacks and project.place("right") in stacks, stacks
    reply = agent.call("pause")
    assert "paused at main.rb" in reply and project.place("left") in reply, reply
    assert agent.value("Mutex.new.synchronize { a.locked? }") == "true"


def test_forked_and_spawned_children_are_followed(agent, project):
    project.write("puts 'child' # @spawned", "child.rb")
    source = """
        Process.wait(fork do
          puts "fork" # @forked
        end)
        system("ruby child.rb")
        exit 4 # @parent
    """
    reply = ruby(agent, source, "forked", "spawned", "parent")
    assert is_at(agent, reply, "forked") and "process " in reply, reply
    assert re.search(r"process \d+ \(child.rb\)", resume(agent))
    assert is_at(agent, resume(agent), "parent")
    assert headline(resume(agent)) == "exited with code 4"


def test_a_server_stops_in_its_handler(agent):
    source = """
        require "webrick"
        server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: 0, AccessLog: [])
        server.mount_proc("/") do |request, response|
          name = request.query["name"]
          response.body = "hello #{name}" # @greet
        end
        server.start
    """
    assert headline(ruby(agent, source, "greet")).startswith("running: listening on port")
    reply = agent.call("send_input", path="/?name=Ada")
    assert is_at(agent, reply, "greet") and 'name = "Ada"' in reply
    assert "hello Ada" in resume(agent)


SPEC = """
    RSpec.describe "a cart" do
      it("is pending") { pending; expect(1).to eq 2 }
      it("raises") { expect { raise "expected" }.to raise_error("expected") }
      it "adds up" do
        total = 20
        expect(total).to eq 21 # @expect
      end
    end
"""


@pytest.mark.parametrize(
    ("entry", "summary"),
    [
        ({"test": "spec"}, "3 examples, 1 failure"),
        ({"test": "spec/cart_spec.rb::adds up"}, "1 example, 1 failure"),
        ({"command": ["rspec", "spec/cart_spec.rb:4"]}, "1 example, 1 failure"),
    ],
)
def test_rspec_stops_at_the_failed_expectation(agent, project, entry, summary):
    project.write(SPEC, "spec/cart_spec.rb")
    reply = agent.start(**entry)
    assert is_at(agent, reply, "expect") and "total = 20" in reply and "expected: 21" in reply, reply
    assert summary in resume(agent)


def test_no_such_example(agent, project):
    project.write(SPEC, "spec/cart_spec.rb")
    assert "no test ran for subtracts" in agent.fails_to_start(test="spec/cart_spec.rb::subtracts")


MINITEST = """
    require "minitest/autorun"
    describe "Cart" do
      it("is skipped") { skip }
      it("adds up too") { assert true }
      it "adds up" do
        total = 20
        _(total).must_equal 21 # @must
      end
    end
"""


@pytest.mark.parametrize(
    ("entry", "summary"),
    [
        ({"test": "test"}, "3 runs"),
        ({"test": "test/cart_test.rb::adds up"}, "1 runs"),
        ({"command": ["rake", "test"]}, "3 runs"),
    ],
)
def test_minitest_specs_stop_at_the_failed_assertion(agent, project, entry, summary):
    project.write(MINITEST, "test/cart_test.rb")
    project.write('require "rake/testtask"\nRake::TestTask.new { _1.pattern = "test/*_test.rb" }', "Rakefile")
    reply = agent.start(**entry)
    assert is_at(agent, reply, "must") and "total = 20" in reply, reply
    reply = resume(agent)
    assert headline(reply) == "exited with code 1" and summary in reply, reply


def test_an_error_in_a_rake_task_stops(agent, project):
    project.write("task :brew do\n  cups = 2\n  raise 'no tea' # @raise\nend", "Rakefile")
    reply = agent.start(command=["rake", "brew"])
    assert is_at(agent, reply, "raise") and "cups = 2" in reply, reply


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "rdbg", "script": "${workspaceFolder}/main.rb", "args": ["tea"], "askParameters": True},
        {"type": "rdbg", "command": "ruby -W0", "script": "main.rb", "args": ["tea"]},
        {"type": "ruby_lsp", "program": "ruby ${workspaceFolder}/main.rb tea"},
        {"type": "Ruby", "program": "${workspaceRoot}/main.rb", "args": ["tea"]},
    ],
)
def test_the_editors_configurations(agent, project, fields):
    project.write("puts ARGV[0] + ENV['SHOP']", "main.rb")
    configuration = {"name": "run", "request": "launch", "env": {"SHOP": "pot"}, **fields}
    project.write(json.dumps({"configurations": [configuration]}), ".vscode/launch.json")
    assert "teapot" in agent.start(configuration="run", program=None)


def tar(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o755
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


GEM_FILES = {
    "lib/made.rb": b'require "made_native"\ndef brew(cups)\n  cups * STRENGTH\nend\n',
    "bin/made": b'#!/usr/bin/env ruby\nrequire "made"\nputs brew(4)\n',
    "ext/extconf.rb": b'require "mkmf"\ncreate_makefile "made_native"\n',
    "ext/made.c": b"#include <ruby.h>\nvoid Init_made_native(void) {"
    b'rb_define_global_const("STRENGTH", INT2FIX(3)); }',
}
GEM_METADATA = f"""--- !ruby/object:Gem::Specification
name: made
version: !ruby/object:Gem::Version {{version: 1.0.0}}
platform: ruby
summary: Made up
authors: [nobody]
date: 2020-01-01 00:00:00.000000000 Z
specification_version: 4
require_paths: [lib]
bindir: bin
executables: [made]
extensions: [ext/extconf.rb]
files: {json.dumps(list(GEM_FILES))}
"""


def gem_source(request):
    """Has one gem, with a native extension and a command."""
    info = b"---\n1.0.0 |\n"
    gem = tar(
        {"metadata.gz": gzip.compress(GEM_METADATA.encode()), "data.tar.gz": gzip.compress(tar(GEM_FILES))}
    )
    body = {
        "/versions": b"---\nmade 1.0.0 %b\n" % hashlib.md5(info).hexdigest().encode(),
        "/info/made": info,
        "/gems/made-1.0.0.gem": gem,
    }.get(request.path)
    return (200, {}, body) if body else (404, {}, b"")


@pytest.mark.slow
def test_gems_come_from_the_mirror_and_the_images_test_runners_serve_a_bundle_with_none(
    tmp_path, projects, project
):
    authority, certificate = private_authority(tmp_path)
    with web_server(gem_source, certificate) as server:
        settings = {"mirrors": f"ruby={server.url}", "ca_file": authority, "adapter_archives": archives()}
        mirrored = HostBroker(tmp_path, projects, "docker", **settings).start()
        project.write(f'source "{server.url}/not-the-mirror"\ngem "made"', "Gemfile")
        project.write('require "made"\nputs brew(4)', "main.rb")
        project.write(
            'require "made"\nRSpec.describe("tea") { it { expect(brew(4)).to eq 12 } }', "spec/a_spec.rb"
        )
        project.write('require "made"\ndescribe("tea") { it { _(brew(4)).must_equal 12 } }', "test/a_test.rb")
        entries = [
            {"program": "main.rb"},
            {"command": ["bundle", "exec", "made"]},
            {"command": ["sh", "-c", "bundle exec made"]},
            {"test": "spec"},
            {"test": "test"},
        ]
        try:
            with connect(mirrored, project) as agent:
                for entry in entries:
                    reply = agent.start(**entry, breakpoints=[{"function": "Object#brew"}])
                    assert "made-1.0.0/lib/made.rb:3" in reply and "cups = 4" in reply, reply
                    assert agent.value("STRENGTH") == "3"
                    assert headline(resume(agent)) == "exited with code 0"
                    agent.stop_all()
                project.write(f'source "{server.url}"\ngem "absent"', "Gemfile")
                assert "Could not find gem 'absent'" in agent.fails_to_start(program="main.rb")
                agent.stop_all()
        finally:
            mirrored.stop()


@pytest.mark.slow
def test_an_own_image_is_lent_the_debugger_or_told_what_it_lacks(agent, image):
    own = build_image("debug-broker-test-ruby", f"FROM {image}\nUSER root\nRUN rm -r /opt/debug-adapter")
    reply = ruby(agent, "a = 1\nputs a # @puts", "puts", image=own)
    assert is_at(agent, reply, "puts") and "a = 1" in reply
    assert "The image has no ruby" in agent.fails_to_start(program="main.rb", image="debian:trixie-slim")
