# frozen_string_literal: true

# Loads our copy of rdbg, and holds all that reaches into it.

module DebugBroker
  HOME = File.dirname(__dir__)
  WORKSPACE = File.realpath(ENV.fetch("DEBUG_BROKER_WORKSPACE"))
end

# Only rdbg's console has colours, and they would load IRB into the program.
module DEBUGGER__
  module Color
    def colorize(text, _styles) = text
  end
end
$LOADED_FEATURES << "#{DebugBroker::HOME}/rdbg/debug/color.rb"

# The native part must fit this Ruby, which brings one from 3.1 on. It is found without activating the gem,
# which Bundler would forbid.
native = Gem.default_path.reverse.flat_map do |root|
  Dir["#{root}/{extensions/*/*,gems}/debug-*/{lib/,}debug/debug.so"]
end
abort "This Ruby has no `debug` gem. Use an image with Ruby 3.1 or later, and its own gems." if native.empty?
$LOAD_PATH.unshift(File.dirname(native.first, 2))
ARGV.unshift("") # rdbg does not load if it finds itself in `bundle exec`
require "#{DebugBroker::HOME}/rdbg/debug/session"
ARGV.shift
$LOAD_PATH.shift
# A project's own `require "debug"` must not load a second copy.
$LOADED_FEATURES.push("debug/session.rb", "debug/start.rb", "debug/open.rb", "debug/open_nonstop.rb")

module DebugBroker
  # Before Ruby 3.4 these have a frame of their own, on top of their method's.
  CLAUSE = /\A(rescue|ensure) in /

  # The frames of Ruby code. Those of C functions have neither source nor variables.
  def self.capture_frames
    frames = DEBUGGER__.capture_frames(HOME).select { |frame| frame.iseq && shown?(frame.path) }
    [nil, *frames].each_cons(2).reject { |inner, _| CLAUSE.match?(inner&.location&.label) }.map(&:last)
  end

  def self.shown?(path) = !path.start_with?(HOME, "<internal:")

  def self.project?(path) = File.expand_path(path).start_with?("#{WORKSPACE}/") && !path.include?("/vendor/")

  module Session
    # On rdbg's own thread, for what the adapter's `readline` returned.
    def process_protocol_request(request)
      @tc = request[:client]
      request[:job] ? request_tc([:dap, request[:job]]) : leave_subsession(request[:move])
    end

    def process_protocol_result(_result) = nil

    def forget_parent
      @subsession_stack.clear
      @thread_stopper.disable
      @q_evt.clear
      clear_breakpoints { true }
    end
  end

  module ThreadClient
    # Nil unless the thread is stopped.
    attr_reader :held_frames, :held_fiber
    attr_accessor :step

    def suspend(event, trace = nil, bp: nil, **)
      return if @held_frames # it is evaluating

      Adapter.current.stops.arrive(event, bp) do |frames|
        # A breakpoint on a method's first line stops at the call, and Ruby may yet announce the line.
        @may_echo = !%i[line step].include?(event)
        @step_tp&.disable unless event == :pause
        @held_frames = frames
        @held_fiber = Fiber.current
        super(event, trace, replay_frames: frames)
      ensure
        @held_frames = @held_fiber = nil
      end
    end

    def process_dap(arguments)
      # With reentry, a file that an expression loads gets its breakpoints.
      tp_allow_reentry(&arguments.first)
      event! :protocol_result
    end

    def step_tp(_count, _events = nil)
      @step_tp&.disable
      subsession = DEBUGGER__::SESSION.subsession_id
      @step_tp = TracePoint.new(:line, :return) do |trace|
        is_echo, @may_echo = @may_echo && step.at_origin?(trace), false
        next if is_echo
        next trace.disable if DEBUGGER__::SESSION.stop_stepping?(trace.path, trace.lineno, subsession)
        next unless step.ends_at?(trace)

        trace.disable
        suspend(:step)
      end
      @step_tp.enable(target_thread: thread)
    end

    # These are for the console, and call `inspect` on every argument.
    def show_src(**) = nil
    def show_frames(*) = nil
  end

  module LineBreakpoint
    def safe_eval(binding, condition) = Breakpoints.met?(condition, binding)

    def activate(*)
      super
      Adapter.current.breakpoints.bound(self)
    end
  end

  # rdbg would have a fork share its parent's connection, and stop one process at a time.
  module Forks
    private def __fork_setup_for_debugger(_mode = nil) = [proc {}, proc { Adapter.start_in_fork }]
  end

  # A program that joins or counts every thread must not meet the debugger's.
  module ThreadList
    def list
      caller_locations(1, 1)[0].path.start_with?(HOME) ? super : super.reject { DebugBroker.own?(_1) }
    end
  end

  # A daemon closes every descriptor that it can find, and must not close the debugger's.
  module Descriptors
    def close
      return super if closed? || fileno != Adapter.current&.descriptor

      self.autoclose = false
      nil
    end
  end

  def self.own?(thread) = thread.name&.start_with?("DEBUGGER__")

  DEBUGGER__::Session.prepend(Session)
  DEBUGGER__::ThreadClient.prepend(ThreadClient)
  DEBUGGER__::LineBreakpoint.prepend(LineBreakpoint)
  IO.prepend(Descriptors)
  Process.singleton_class.prepend(Forks)
  Thread.singleton_class.prepend(ThreadList)
end
