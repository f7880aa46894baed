# frozen_string_literal: true

module DebugBroker
  # Ruby reports a deadlock when no thread can ever wake, but the debugger's own always can. So this does.
  class Deadlocks
    MESSAGE = "No live threads left. Deadlock?"
    CHECK_SECONDS = 0.5
    # A thread that has just been woken may not have run yet.
    CHECKS_IN_A_ROW = 3

    def initialize = @stuck_checks = 0

    def check(is_paused)
      threads = Thread.list.reject { DebugBroker.own?(_1) }
      # That is the state which Ruby's own check counts: a wait for another thread, with no time limit.
      is_stuck = !is_paused && threads.all? { Values.through(Thread, :to_s, _1).end_with?(" sleep_forever>") }
      @stuck_checks = is_stuck ? @stuck_checks + 1 : 0
      return if @stuck_checks < CHECKS_IN_A_ROW

      @stuck_checks = 0
      # Its class has no constant.
      Thread.main.raise(Exception.subclasses.find { Values.name_of(_1) == "fatal" }, MESSAGE)
    end
  end
end
