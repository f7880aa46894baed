# frozen_string_literal: true

require_relative "pauses"
require_relative "snapshot"

module DebugBroker
  # Stops at exceptions. Whether one is rescued is known only later, so the frames of the last few are kept,
  # and the program stops in them after the fact.
  module Failures
    Raise = Struct.new(:error, :frames, :snapshot, :was_shown)
    KEPT_PER_THREAD = 8
    SAVED_FRAMES = 10
    # A line that raises this often is part of the program's usual work, which copying would slow down.
    MOST_SNAPSHOTS_OF_A_LINE = 1000
    UNSURE = "`ensure` clauses have run, and may have changed values that are not near the top frames; " \
             "`exceptions: \"raised\"` stops before they do"
    # A file that does not parse has no frame to stop in, and Ruby's own message names its line.
    NEVER_SHOWN = [SystemExit, SignalException, SyntaxError].freeze

    module NewThreads
      def initialize(*arguments, **options, &body)
        body ? super() { Failures.run_thread(body, arguments, options) } : super
      end
    end

    # These do not call `initialize`.
    module StartedThreads
      def start(*arguments, **options, &body)
        body ? super() { Failures.run_thread(body, arguments, options) } : super
      end

      def fork(...) = start(...)
    end

    module Minitest
      def capture_exceptions
        super do
          yield
        rescue Exception => e
          Failures.stop(e, "test failed") unless ::Minitest::Skip === e
          raise
        end
      end
    end

    module RSpec
      def set_exception(error)
        Failures.stop(error, "test failed") unless pending?
        super
      end
    end

    module Rake
      def display_error_message(error)
        # Otherwise it only tells of a command that failed, such as the one that ran the tests.
        is_projects = error.backtrace_locations&.any? { DebugBroker.project?(_1.path) }
        Failures.stop(error, "uncaught exception") if is_projects
        super
      end
    end

    # By class. Runners rescue what would otherwise end the program.
    HOOKS = {
      "Minitest::Test" => Minitest, "RSpec::Core::Example" => RSpec, "Rake::Application" => Rake,
      "Timeout::Request" => Pauses::TimeoutRequest
    }.freeze

    class << self
      def watch
        TracePoint.new(:raise) { on_raise(_1.raised_exception) }.enable
        TracePoint.new(:class) { on_class(_1.self) }.enable
        on_class(::Timeout.const_get(:Request)) if defined?(::Timeout) && ::Timeout.const_defined?(:Request, false)
        TracePoint.new(:rescue) { on_rescue(_1) }.enable if RUBY_VERSION >= "3.3"
        Thread.prepend(NewThreads)
        Thread.singleton_class.prepend(StartedThreads)
        # The first to be registered, and so the last to run.
        at_exit { stop($!, "uncaught exception") if $! }
      end

      def run_thread(body, arguments, options)
        body.call(*arguments, **options)
      rescue Exception => e
        stop(e, "uncaught exception") if Thread.current.report_on_exception
        raise
      end

      def stop(error, description, live: false)
        return if Adapter.current.exception_filters.empty?

        raised = find(error) || recall(error)
        return if !raised || raised.was_shown || raised.frames.empty?

        raised.was_shown = true
        @last_shown = raised
        details = { description: description, text: Values.summary(error) }
        return Adapter.current.stops.stop("exception", **details) if live
        return stop_after_the_fact(raised, details) unless raised.snapshot

        raised.snapshot.restored { stop_after_the_fact(raised, details) }
      end

      private

      def stop_after_the_fact(raised, details)
        is_sure = raised.snapshot&.whole? || raised.frames.none?(&:binding)
        Adapter.current.stops.stop("exception", frames: raised.frames, note: (UNSURE unless is_sure), **details)
      end

      def capture(error)
        frames = DebugBroker.capture_frames
        own = frames.lazy.select { _1.binding && DebugBroker.project?(_1.path) }.first(SAVED_FRAMES)
        return Raise.new(error, frames) if own.empty?

        count = (@raises ||= Hash.new(0))[[own.first.path, own.first.location.lineno]] += 1
        Raise.new(error, frames, (Snapshot.new(own.map(&:binding)) if count <= MOST_SNAPSHOTS_OF_A_LINE))
      end

      def recent
        Thread.current.thread_variable_get(:debug_broker_raises) ||
          Thread.current.thread_variable_set(:debug_broker_raises, [])
      end

      def on_class(type)
        hook = HOOKS[Values.name_of(type)]
        type.prepend(hook) if hook
      end

      def find(error) = recent.find { _1.error.equal?(error) }

      # Ruby does not announce a stack overflow. Its frames can be had, but not their variables.
      def recall(error)
        return if NEVER_SHOWN.any? { _1 === error }

        locations = error.backtrace_locations&.select { _1.path && DebugBroker.shown?(_1.path) }
        Raise.new(error, locations.map { DEBUGGER__::FrameInfo.new(_1) }) if locations
      end

      def stops_at_any?(path)
        Adapter.current.exception_filters.include?("raised") && DebugBroker.project?(path)
      end

      def on_raise(error)
        return if NEVER_SHOWN.any? { _1 === error } || Adapter.current.exception_filters.empty?
        return if DebugBroker.own?(Thread.current) || find(error)

        # `join` raises again what ended another thread.
        raised = @last_shown if @last_shown&.error.equal?(error)
        recent.push(raised ||= capture(error))
        recent.shift if recent.size > KEPT_PER_THREAD
        top = raised.frames.first
        stop(error, "raised exception", live: true) if top && stops_at_any?(top.path)
      end

      def on_rescue(trace)
        stop(trace.raised_exception, "raised exception") if stops_at_any?(trace.path)
      end
    end
  end
end
