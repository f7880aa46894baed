# frozen_string_literal: true

module DebugBroker
  # Line breakpoints are rdbg's, with ids and news of their binding. Its function breakpoints need the exact
  # class, and replace methods, so those are our own.
  class Breakpoints
    Function = Struct.new(:id, :parts, :path, :condition)

    # One that fails stops, so that the caller can see why.
    def self.met?(condition, binding)
      binding.eval(condition)
    rescue StandardError, ScriptError
      true
    end

    def initialize
      @last_id = 0
      @lines = {}
      @functions = {}
      @calls = TracePoint.new(:call) { |trace| on_call(trace) if @functions.key?(trace.method_id) }
    end

    def set_lines(path, wanted)
      path = File.realpath(path) if File.exist?(path)
      @lines.delete(path)&.each_value(&:delete)
      DEBUGGER__::SESSION.clear_line_breakpoints(path)
      points = wanted.to_h do |asked|
        [@last_id += 1, DEBUGGER__::LineBreakpoint.new(path, asked["line"], cond: asked["condition"])]
      end
      points.each_value { DEBUGGER__::SESSION.add_bp(_1) }
      (@lines[path] = points).map { |id, point| describe(id, point) }
    end

    def bound(point)
      id = @lines[point.path]&.key(point)
      Adapter.current.announce("breakpoint", reason: "changed", breakpoint: describe(id, point)) if id
    end

    # By place, since rdbg copies a breakpoint when its file is loaded again. Of several that are bound to
    # one line, the first speaks for all.
    def hit_by(point)
      here = (@lines[point.path] || {}).select { |_, other| other.line == point.line }
      here.values.drop(1).include?(point) && here.values.first.enabled? ? [] : here.keys
    end

    # `total`, `Cart#total`, `Cart.total` or `Shop::Cart#total`.
    def set_functions(wanted)
      points = wanted.map { Function.new(@last_id += 1, parts_of(_1["name"]), _1["path"], _1["condition"]) }
      @functions = points.group_by { _1.parts.last.to_s.to_sym }
      if points.empty? then @calls.disable
      elsif !@calls.enabled? then @calls.enable
      end
      points.map { { id: _1.id, verified: true } }
    end

    private

    def describe(id, point)
      return { id: id, verified: false, reason: "pending" } unless point.iseq

      { id: id, verified: true, line: point.line }
    end

    def parts_of(name) = name.strip.split(/::|[#.]/).reject(&:empty?)

    def on_call(trace)
      full = parts_of(Values.method_name(trace.defined_class, trace.method_id))
      full.unshift("Object") if full.one?
      hit = @functions.fetch(trace.method_id, []).select do |point|
        full.last(point.parts.size) == point.parts && in_reach?(point, trace.path) &&
          (!point.condition || Breakpoints.met?(point.condition, trace.binding))
      end
      Adapter.current.stops.stop("function breakpoint", hitBreakpointIds: hit.map(&:id)) if hit.any?
    end

    # A bare name such as `call` would match all over the libraries.
    def in_reach?(point, path)
      point.path ? File.identical?(point.path, path) : point.parts.size > 1 || DebugBroker.project?(path)
    end
  end
end
