# frozen_string_literal: true

module DebugBroker
  # Counts the time that the program has spent paused, and keeps it out of `Timeout`'s limits.
  module Pauses
    # A request's deadline is stored on a clock that stands still during a pause.
    module TimeoutRequest
      def initialize(...)
        super
        @deadline -= Pauses.seconds if @deadline
      end

      def deadline = super + Pauses.seconds
      def expired?(now) = super(now - Pauses.seconds)
    end

    # The length of those that are over, and when the present one began. One value, so that it changes at once.
    @state = [0, nil]

    class << self
      def seconds
        past, began = @state
        began ? past + now - began : past
      end

      def count
        @state = [seconds, now]
        yield
      ensure
        @state = [seconds, nil]
      end

      private

      # Bound early, since a program's tests may freeze or stub the clock.
      CLOCK = Process.method(:clock_gettime)
      def now = CLOCK.call(Process::CLOCK_MONOTONIC)
    end
  end
end
