# frozen_string_literal: true

require_relative "pauses"
require_relative "step"

module DebugBroker
  # Which thread is stopped and why, and the frames of every thread. One stop is shown at a time: a thread
  # that stops meanwhile waits its turn.
  class Stops
    Frame = Struct.new(:thread, :location, :binding, :owner)
    PAUSE_SIGNAL = "URG"

    # The body of the `stopped` event.
    attr_reader :shown

    def initialize
      # A queue of one token, since a Mutex cannot be had within a signal handler.
      @turn = Thread::Queue.new << true
      @commands = Thread::Queue.new
      @frames = []
      @stacks = {}
      # Only a signal reaches a main thread that is blocked.
      Signal.trap(PAUSE_SIGNAL) { on_pause_signal }
    end

    # Stops the current thread. `frames` are for a stop after the fact.
    def stop(reason, frames: nil, **details)
      client = DEBUGGER__::ThreadClient.current
      return if client.management? || client.waiting?

      client.suspend(:stop, bp: { frames: frames, reason: reason, **details })
    end

    # Called for each stop that rdbg is about to make; the block makes it.
    def arrive(event, cause, &suspend)
      return if @is_abandoned
      # An evaluation may be waiting for a thread that it started.
      return if (@evaluation && !@held.include?(Thread.current)) || DebugBroker.own?(Thread.current)
      return yield(DebugBroker.capture_frames) if event == :pause # another thread's stop holds this one

      take_turn(cause, &suspend)
    end

    def stop_on_entry
      TracePoint.new(:line) do |trace|
        next unless DebugBroker.project?(trace.path)

        trace.disable
        stop("entry")
      end.enable(target_thread: Thread.current)
    end

    def pause
      return if @shown || @wants_pause

      @wants_pause = true
      # Again and again, since the signal may find the thread inside the debugger.
      Thread.new do
        Thread.current.name = "DEBUGGER__::pause"
        while @wants_pause
          Process.kill(PAUSE_SIGNAL, Process.pid)
          sleep 0.05
        end
      end
    end

    # Whether a thread is stopped, or is about to be.
    def busy? = @turn.empty?

    # With the connection gone, nobody could resume a stop.
    def abandon
      @is_abandoned = true
      resume("continue", nil) { nil } if @shown
    end

    def next_command = @commands.pop

    def resume(command, thread_id)
      raise Refused, "the program is not paused" unless @shown

      thread = command == "continue" ? @stopped : find_thread(thread_id)
      raise Refused, "a waiting fiber cannot step; set a breakpoint in it" if Fiber === thread

      client = thread.debug_thread_client
      raise Refused, "that thread is blocked in native code, and cannot step" unless client&.held_frames

      # After the fact there is nowhere to step to.
      steps = command != "continue" && !(@is_after_the_fact && thread == @stopped)
      origin = client.held_frames.first if steps
      client.step = Step.new(command, origin, client.held_fiber) if origin
      @shown = nil
      @frames.clear
      @stacks.clear
      yield
      @commands << { client: client, move: origin ? %i[step in] : :continue }
    end

    def threads
      program_threads.map do |thread|
        name = thread.name || (thread == Thread.main ? "main" : "thread #{id_of(thread)}")
        { id: id_of(thread), name: Values.printable(name) }
      end + waiting_fibers.map { { id: id_of(_1), name: "fiber #{id_of(_1)}" } }
    end

    def stack(thread_id, start, count)
      thread = find_thread(thread_id)
      all = @shown ? @stacks[thread] ||= frames_of(thread) : frames_of(thread)
      page = all[start, count&.nonzero? || all.size] || []
      { stackFrames: page.map { describe(_1) }, totalFrames: all.size }
    end

    def frame(id) = @frames[id || 0] || raise(Refused, "the program is not paused")

    # Runs the block on the frame's own thread, with a way to run code that `interrupt` can reach.
    def run_in(frame, request_id, &job)
      @held = program_threads
      @evaluation = request_id
      interruptibly = lambda do |&code|
        # Within a signal handler no Mutex can be locked, so that even `require` would fail.
        @is_in_handler && Thread.current == Thread.main ? on_new_thread(&code) : on_this_thread(&code)
      ensure
        @evaluation = nil
      end
      @commands << { client: frame.thread.debug_thread_client, job: proc { job.call(interruptibly) } }
    end

    def interrupt(request_id)
      @evaluating&.raise(Interrupt, "the evaluation was interrupted") if request_id == @evaluation
    end

    private

    def take_turn(cause)
      frames = cause.delete(:frames) if cause.is_a?(Hash)
      live = frames || DebugBroker.capture_frames
      body = cause.is_a?(Hash) ? cause : reason_for(cause, live.first)
      return unless body

      wait_for_turn(live)
      begin
        @stopped, @is_after_the_fact, @wants_pause = Thread.current, !frames.nil?, false
        @shown = { threadId: id_of(Thread.current), allThreadsStopped: true, **body }
        Pauses.count { yield live } unless @is_abandoned
      ensure
        @turn << true
      end
    end

    def wait_for_turn(frames)
      Thread.current.thread_variable_set(:debug_broker_frames, frames)
      @turn.pop
    ensure
      Thread.current.thread_variable_set(:debug_broker_frames, nil)
    end

    def reason_for(breakpoint, frame)
      return { reason: "step" } unless breakpoint
      return { reason: "pause", description: "debugger statement" } if breakpoint.oneshot?

      ids = Adapter.current.breakpoints.hit_by(breakpoint)
      { reason: "breakpoint", hitBreakpointIds: ids } if frame && ids.any?
    end

    def on_pause_signal
      return if !@wants_pause || @turn.empty?

      begin
        @is_in_handler = true
        stop("pause")
      ensure
        @is_in_handler = false
      end
    end

    def on_this_thread
      @evaluating = Thread.current
      yield
    ensure
      @evaluating = nil
    end

    def on_new_thread(&code)
      Thread.new do
        Thread.current.report_on_exception = Thread.current.abort_on_exception = false
        on_this_thread(&code)
      end.value
    end

    def program_threads = Thread.list.reject { DebugBroker.own?(_1) }

    def id_of(thread)
      @ids ||= ObjectSpace::WeakMap.new.tap { _1[Thread.main] = @last_id = 1 }
      @ids[thread] ||= @last_id += 1
    end

    # Those that are in the project's code. A thread's running fiber is listed as the thread.
    def waiting_fibers
      ObjectSpace.each_object(Fiber).select do |fiber|
        Values.through(Fiber, :to_s, fiber).match?(/\(suspended[^()]*\)>\z/) &&
          fiber.backtrace_locations&.any? { _1.path && DebugBroker.shown?(_1.path) && DebugBroker.project?(_1.path) }
      end
    end

    def find_thread(id)
      program_threads.find { id_of(_1) == id } || @ids.keys.find { Fiber === _1 && @ids[_1] == id } ||
        raise(Refused, "that thread has ended")
    end

    def frames_of(thread)
      return without_variables(thread, thread.backtrace_locations) if Fiber === thread

      held = thread.debug_thread_client&.held_frames
      return held.map { Frame.new(thread, _1.location, _1.binding, _1.class) } if held

      queued = thread.thread_variable_get(:debug_broker_frames)&.map(&:location)
      without_variables(thread, queued || thread.backtrace_locations)
    end

    def without_variables(thread, locations)
      (locations || []).select { _1.path && DebugBroker.shown?(_1.path) }.map { Frame.new(thread, _1) }
    end

    def describe(frame)
      location = frame.location
      source = { path: location.absolute_path || location.path }
      { id: @frames.push(frame).size - 1, name: name_of(frame), source: source, line: location.lineno }
    end

    def name_of(frame)
      label = frame.location.label
      return label if !frame.owner || label.match?(/[#.<]/) # Ruby 3.4 names the class itself

      label.sub(/\S+\z/) { Values.method_name(frame.owner, _1) }
    end
  end
end
