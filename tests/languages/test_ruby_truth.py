"""In Ruby, a stop tells the truth, and a pause does not change the program."""

import time

import pytest

from tests.languages.test_ruby import image, is_at, resume, ruby  # noqa: F401
from tests.support.agent import headline


def test_a_failure_shows_the_values_at_the_raise_and_runs_nothing(agent):
    source = """
        class Refusal < StandardError
          def message = puts("worded") || "refused"
        end

        class Cart
          def initialize = @stock = { tea: [1] }

          def pay(items)
            count, name = 1, +"tea"
            raise Refusal, "no money" # @raise
          ensure
            count = 0
            name << "!"
            items.clear
            @stock.delete(:tea) << 2
          end
        end

        items = [1, 2]
        Cart.new.pay(items)
    """
    reply = ruby(agent, source)
    assert is_at(agent, reply, "raise") and "Refusal: no money" in reply and "worded" not in reply
    shown = {"  items = [1, 2]", "  count = 1", '  name = "tea"', "  self = Cart(@stock={:tea: [1]})"}
    assert shown <= set(reply.splitlines()), reply
    assert agent.value("items.sum + count") == "4"
    assert headline(resume(agent)) == "exited with code 1"


def test_after_a_failure_the_program_has_its_later_values_back(agent, project):
    source = """
        require "minitest/autorun"

        class CartTest < Minitest::Test
          def test_it
            @items = [1]
            flunk
          ensure
            @items << 2
          end

          def teardown = puts("left #{@items}")
        end
    """
    project.write(source, "cart_test.rb")
    agent.start(test="cart_test.rb")
    assert agent.value("@items") == "[1]"
    assert "left [1, 2]" in resume(agent)


def test_a_failure_with_too_much_to_keep_says_so(agent):
    assert "`ensure` clauses have run" in ruby(agent, "rows = Array.new(1000) { [_1] }\nraise 'late'")


def test_a_deadlock_ends_the_program_as_it_does_without_a_debugger(agent):
    reply = ruby(agent, "queue = Queue.new\nThread.new { queue.pop }.join # @join")
    assert is_at(agent, reply, "join") and "No live threads left. Deadlock?" in reply
    assert headline(resume(agent)) == "exited with code 1"


@pytest.mark.slow
def test_a_pause_uses_none_of_a_timeout(agent):
    source = """
        require "timeout"
        begin
          Timeout.timeout(2) do
            sleep 0.01 # @limited
            puts "in time"
            sleep
          end
        rescue Timeout::Error
          puts "expired"
        end
    """
    ruby(agent, source, "limited")
    time.sleep(2.2)
    assert resume(agent).splitlines()[-2:] == ["  in time", "  expired"]


def test_a_program_that_closes_its_descriptors_still_stops(agent):
    source = """
        (3..1023).each do |number|
          IO.for_fd(number).close
        rescue Errno::EBADF, ArgumentError
          next
        end
        GC.start
        puts "closed" # @after
    """
    assert is_at(agent, ruby(agent, source, "after"), "after")
    assert headline(resume(agent)) == "exited with code 0"


def test_one_that_closes_them_in_native_code_ends_and_is_told_what_was_missed(agent):
    source = """
        require "fiddle"
        close = Fiddle::Function.new(Fiddle.dlopen(nil)["close"], [Fiddle::TYPE_INT], Fiddle::TYPE_INT)
        (100..1023).each { close.call(_1) }
        puts "closed" # @after
    """
    reply = ruby(agent, source, "after")
    assert headline(reply) == "exited with code 0" and "not known whether it ran" in reply, reply


def test_a_waiting_fiber_is_listed_and_a_step_over_stays_in_its_own(agent, project):
    source = """
        fiber = Fiber.new do
          Fiber.yield # @waits
          puts "resumed"
        end
        fiber.resume
        fiber.resume # @resume
        puts "done" # @done
    """
    ruby(agent, source, "resume")
    stacks = agent.call("get_stack", all_threads=True)
    assert "fiber" in stacks and project.place("waits") in stacks, stacks
    assert is_at(agent, resume(agent, "step_over"), "done")
