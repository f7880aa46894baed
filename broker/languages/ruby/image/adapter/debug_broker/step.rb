# frozen_string_literal: true

module DebugBroker
  # Where a step ends: always at the start of a line. rdbg's own steps also stop as each method returns.
  class Step
    PASSED_OVER = Regexp.union(
      /\A#{Regexp.escape(RbConfig::CONFIG["rubylibprefix"])}\/(?!gems\/)/,
      %r{/gems/(minitest|rspec|test-unit|bundler|rake)-[^/]+/|/bin/(rspec|rake|bundle)[\d.]*\z}
    )
    # The trace's block, `ends_at?`, and the C function that counts.
    OWN_FRAMES = 3

    def initialize(command, origin, fiber)
      @fiber = fiber
      @command = command
      @depth = origin.frame_depth - (command == "stepOut" ? 1 : 0)
      @path = origin.path
      @line = origin.location.lineno
      origin.iseq.traceable_lines_norec(lines = {})
      @next_line = lines.keys.select { _1 > @line }.min || origin.iseq.last_line
      @enters_everything = PASSED_OVER.match?(@path)
    end

    def at_origin?(trace) = trace.event == :line && trace.path == @path && trace.lineno == @line

    def ends_at?(trace)
      return ends_in_other_fiber?(trace) unless Fiber.current.equal?(@fiber)

      depth = DEBUGGER__.frame_depth - OWN_FRAMES
      if trace.event == :return
        # The caller's next call is as deep as this one was.
        @depth = depth - 1 if depth <= @depth
        return false
      end
      return false unless may_end_in?(trace.path)
      return true if @command == "stepIn" || depth <= @depth || (@command == "next" && in_own_block?(trace))

      depth == @depth + 1 && CLAUSE.match?(caller_locations(2, 1).first.label)
    end

    private

    def may_end_in?(path) = DebugBroker.shown?(path) && (@enters_everything || !PASSED_OVER.match?(path))

    # Its depth says nothing of this step's, so only a step in, or one whose own fiber has ended, stops there.
    def ends_in_other_fiber?(trace)
      trace.event == :line && may_end_in?(trace.path) && (@command == "stepIn" || !@fiber.alive?)
    end

    # As in other Ruby debuggers, a step over `items.each do` enters its block.
    def in_own_block?(trace)
      trace.path == @path && trace.lineno > @line && trace.lineno < @next_line
    end
  end
end
