# frozen_string_literal: true

module DebugBroker
  module Recording
    # Logs statements as they begin, and their writes once they are over.
    class Statements
      def initialize(log)
        @log = log
        @count = 0
      end

      # Returns the plan of the statement that has begun.
      def line(frame, binding, line)
        scope, last = frame.scope, frame.plan
        plan = scope.plans[line] ||= plan_at(scope, line, frame.call)
        # A long statement may announce several of its lines.
        return plan if plan.equal?(last) && line != plan.line

        if last&.after&.any? && !plan.equal?(last) && line != last.line && last.lines.cover?(line)
          (frame.outer ||= []) << [last, frame.kept] # as in `size = if …`, which is set later
        else
          finish(frame, binding, line)
        end
        begin_plan(frame, plan, binding)
        plan
      end

      # A block has been called by the statement that `owner` is in. It yields for its parameters.
      def round(frame, owner, binding)
        scope, function = frame.scope, frame.call.function.site
        plan = scope.round ||= Planner.new(@log, scope, scope.head.first_lineno).round(scope, yield, function)
        frame.round = (owner.kept ||= {})[plan.site] = owner.kept.fetch(plan.site, -1) + 1
        begin_plan(frame, plan, binding)
        plan.after.each { _1.call(frame, binding) }
        frame.plan = nil
      end

      # Ends the frame's statement, and those around it that `line` is not in.
      def finish(frame, binding, line = nil)
        write(frame, binding) unless frame.has_raised
        frame.outer = nil if frame.plan&.is_exit
        while frame.outer&.any? && !frame.outer.last.first.lines.cover?(line)
          frame.plan, frame.kept = frame.outer.pop
          write(frame, binding)
        end
        frame.has_raised = false
      end

      private

      def plan_at(scope, line, call)
        statement = scope.statements[line]
        first = statement ? statement.node.first_lineno : line
        known = scope.plans[first] if scope.statements[first].equal?(statement)
        plan = known || Planner.new(@log, scope, first).statement(statement, call.function.site)
        scope.statements[first].equal?(statement) ? scope.plans[first] = plan : plan
      end

      def begin_plan(frame, plan, binding)
        frame.plan, frame.kept = plan, nil
        announce(frame, plan)
        plan.reads.each { _1.call(frame, binding) }
        frame.kept = {} if plan.before.any?
        plan.before.each { _1.call(frame, binding) }
      end

      def announce(frame, plan)
        frame.call.line = plan.line
        @log.line(plan.site, frame.call.serial, (@count += 1) >> 32, @count & 0xFFFFFFFF)
      end

      def write(frame, binding)
        plan = frame.plan
        return if plan.nil? || plan.after.empty?

        # Its block's lines, or those of its branches, have come between.
        announce(frame, plan) unless frame.call.line == plan.line
        plan.after.each { _1.call(frame, binding) }
      end
    end
  end
end
