"""Ruby's recorder, beyond what every language must do."""

import re

import pytest

from tests.languages.test_recording import record
from tests.recording.test_python import ask, changes
from tests.support.agent import headline


def test_a_block_is_a_part_of_its_method_and_each_round_has_its_own_item(agent, project):
    source = """
        def pick
          sizes = []
          sizes << 0 # @first
          sizes << 0 # @second
          kept = nil
          sizes.each do |size|
            kept ||= size
          end
          label = if kept.zero?
            "none"
          else
            "some"
          end
          doubled = sizes.map { |size| size * 2 }
          [label, doubled]
        end
        p pick
    """
    assert " in 2 calls" in record(agent, "main.rb", source)
    assert changes(ask(agent, function="pick"))[-1] == "doubled = [0, 0]"
    assert changes(ask(agent, variable="label")) == ['label = "none"']
    origin = ask(agent, view="origin", variable="kept")
    assert project.place("first") in origin and project.place("second") not in origin, origin


def test_the_program_does_just_what_it_does_unrecorded(agent):
    source = """
        class Noisy < BasicObject
          def method_missing(name, *) = ::Kernel.puts("#{name} ran")
        end
        class Loud
          %i[inspect to_s hash == respond_to_missing?].each do |name|
            define_method(name) { |*| puts "#{name} ran" }
          end
          def size = (puts "size ran"; 1)
        end
        autoload :Late, "absent"
        def use(noisy, loud, table)
          held = [noisy, loud]
          found = table[:absent]
          Late if found
          loud.size + held.size
        end
        Signal.trap("USR1") { puts "trapped" }
        Process.kill("USR1", Process.pid)
        puts use(Noisy.new, Loud.new, Hash.new { puts "default ran" })
    """
    agent.project.write(source, "main.rb")
    plain = agent.start(program="main.rb").partition("output\n")[2]
    assert plain == "  trapped\n  default ran\n  size ran\n  3"
    recorded = agent.call("restart_debugging", record=["*"])
    assert "use#1(noisy=Noisy(), loud=Loud()" in recorded and recorded.partition("output\n")[2] == plain


def test_threads_forks_and_a_kill(agent, project):
    source = """
        def work(n)
          n * n
        end
        def die
          reason = "killed"
          Process.kill("KILL", Process.pid) # @kill
          sleep
        end
        Thread.new { work(2) }.join
        Process.wait(fork { work(3) })
        die
    """
    reply = record(agent, "main.rb", source)
    assert "SIGKILL" in headline(reply) and f"die#1() (never returned)  [at {project.place('kill')}]" in reply
    assert re.findall(r"n=(\d)\) → (\d)", ask(agent, function="work")) == [("2", "4"), ("3", "9")]
    assert changes(ask(agent, function="die")) == ['reason = "killed"']


@pytest.mark.parametrize("raiser", ['Integer("x")', 'JSON.parse("{")'])
def test_a_statement_that_raised_set_nothing(agent, raiser):
    source = f"""
        def parse
          number = 1
          begin
            number = {raiser}
          rescue StandardError
            nil
          ensure
            number += 1
          end
        end
        parse
    """
    assert "parse#1() → nil" in record(agent, "main.rb", source)
    first, failed, last = changes(ask(agent, function="parse"))
    assert (first, last) == ("number = 1", "number = 2") and failed.startswith("raised ")


def test_rspec_names_its_blocks_and_an_expected_error_is_no_failure(agent, project):
    source = """
        def half(n)
          raise ArgumentError if n.odd?
          n / 2 # @half
        end
        RSpec.describe "half" do
          let(:one) { 1 }
          it("refuses") { expect { half(one) }.to raise_error(ArgumentError) }
          it "halves" do
            got = half(0)
            expect(got).to eq(1) # @expect
          end
        end
    """
    project.write(source, "half_spec.rb")
    reply = agent.start(test="half_spec.rb", record=["*"])
    assert re.search(r"(?m)^it refuses#1\(\) → ", reply) and "one#1() → 1" in reply, reply
    assert re.findall(r"\[at (\S+)\]", reply) == [project.place("expect")], reply
    assert project.place("half") in ask(agent, view="origin")
