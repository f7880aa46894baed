# frozen_string_literal: true

module DebugBroker
  module Recording
    # Makes a statement's plan, the first time that it runs, and works out the sources of its values.
    class Planner
      ASSIGNMENTS = %i[LASGN DASGN IASGN GASGN CVASGN CDECL].freeze
      DEFINITIONS = %i[DEFN DEFS CLASS MODULE SCLASS LAMBDA SCOPE DEFINED].freeze
      SPREADS = %i[SPLAT ARGSCAT ARGSPUSH].freeze
      APPENDERS = %i[<< push append].freeze
      CHANGERS = %i[
        add clear concat delete delete_at delete_if fill insert keep_if pop prepend replace shift unshift update
      ].freeze
      COPIERS = %i[
        dup clone to_a to_h sort sort_by reverse select filter reject compact uniq merge values take drop flatten +
      ].freeze
      WITH_ROUNDS = %i[each each_with_index map collect flat_map select filter reject find sum any? all?].freeze
      VARYING = {
        /\A(Time\.(now|new)|Date(Time)?\.(now|today)|Process\.clock_gettime)\z/ => "the clock",
        /\A((Secure)?Random\.\w+|rand)\z|\.(sample|shuffle)\z/ => "chance",
        /\AProcess\.pid\z/ => "the process",
        /\A(Dir\.mktmpdir|Tempfile\.\w+)\z/ => "a temporary name"
      }.freeze
      MOST_PARTS = 64

      def initialize(log, scope, line)
        @log, @line = log, line
        @plan = Plan.new(log.reserve, line, line..line, [], [], [])
        @places = Places.new(log, @plan, scope)
        @used = []
      end

      def statement(statement, function)
        node = statement&.node
        value = node ? source(node) : CONSTANT
        @plan.returning = @places.logger("return", :call, source: ["either", *@returns, value])
        @plan.lines, @plan.is_in_ensure = (node.first_lineno..node.last_lineno), statement.is_in_ensure if node
        @plan.is_exit = node&.type == :RETURN
        finish(function, statement&.within, value)
      end

      # A round of a loop that a block makes. Of equal items, only the round says which one was taken.
      def round(scope, parameters, function)
        receiver, method = Syntax.receiver_of(scope.head), Syntax.method_of(scope.head)
        whole = receiver ? source(receiver) : CONSTANT
        item = ["either", ["computed", whole], ["part", nil, whole]]
        exact = receiver && WITH_ROUNDS.include?(method) && @places.item(receiver, ->(frame, _) { frame.round })
        item << @places.read(exact, whole) if exact
        @plan.after.clear
        @plan.before.clear
        parameters.each_with_index do |name, at|
          @places.write(@places.variable(name), parameters.one? ? item : ["either", ["part", at, item], item])
        end
        finish(function, nil, item)
      end

      private

      def finish(function, within, value)
        @places.sites[0] = { kind: "line", line: @line, within: within, source: computed(value, *@used) }
        @log.describe(@plan.site, function, @places.sites)
        @plan
      end

      def computed(*sources) = ["computed", *sources.reject { _1 == CONSTANT }]

      def conditionally
        before, @places.is_conditional = @places.is_conditional, true
        yield
      ensure
        @places.is_conditional = before
      end

      def source(node)
        return CONSTANT if !(Node === node) || DEFINITIONS.include?(node.type)

        first, second, *others = node.children
        case node.type
        when *ASSIGNMENTS then source(node.children.last).tap { @places.write(@places.of(node), _1) }
        when :ATTRASGN then source(Syntax.arguments_of(node).last).tap { assign(node, _1) }
        when :MASGN then source(first).tap { unpack(second, _1) }
        when :OP_ASGN1, :OP_ASGN2 then update(node)
        when :OP_ASGN_OR, :OP_ASGN_AND, :AND, :OR
          ["either", source(first), conditionally { source(node.children.last) }]
        when :IF, :UNLESS, :WHILE, :UNTIL, :CASE, :CASE2, :WHEN then branch(first, [second, *others])
        when :BLOCK, :BEGIN, :RESCUE, :RESBODY, :ENSURE then ["either", *node.children.map { nested(_1) }]
        when :RETURN then source(first).tap { (@returns ||= []) << _1 }
        when :ITER, :FOR then source(first)
        when :LIST, :ZLIST, :VALUES then list(node.children.compact)
        when :HASH then hash_of(first ? first.children.each_slice(2).select { _1.size == 2 } : [])
        when :CALL, :OPCALL, :QCALL, :FCALL, :VCALL then call(node)
        when :SELF then ["variable", "self"]
        else (place = @places.of(node)) ? @places.read(place) : computed(*node.children.map { source(_1) })
        end
      end

      def branch(condition, choices)
        @used << source(condition)
        conditionally { ["either", *choices.map { nested(_1) }] }
      end

      # A statement on a line of its own has a plan of its own.
      def nested(node)
        return CONSTANT unless Node === node
        return source(node) if node.first_lineno == @line

        node = node.children.last if node.type == :BLOCK
        place = @places.of(node) if %i[LVAR DVAR].include?(node.type)
        place && !place.site[:place] ? @places.read(place) : CONSTANT
      end

      def list(items)
        spread = items.select { SPREADS.include?(_1.type) }
        parts = (items - spread).first(MOST_PARTS).each_with_index.to_h { |item, at| [at.to_s, source(item)] }
        ["new", parts, *spread.map { ["items", source(_1)] }]
      end

      def hash_of(pairs)
        parts, others = {}, []
        pairs.first(MOST_PARTS).each do |key, value|
          next others << ["items", source(value)] unless key

          known = Syntax.literal(key)
          @used << source(key)
          name = NOTHING.equal?(known) ? "*" : Values.printable(known.to_s)
          parts[name] = parts[name] ? ["either", parts[name], source(value)] : source(value)
        end
        ["new", parts, *others]
      end

      def unpack(targets, whole)
        Syntax.items_of(targets).each_with_index do |target, at|
          part = (whole[0] == "new" && whole[1][at.to_s]) || ["part", at, whole]
          next assign(target, part) if target.type == :ATTRASGN

          target.type == :MASGN ? unpack(target.children[1], part) : @places.write(@places.of(target), part)
        end
      end

      def assign(node, value)
        receiver, name, key = node.children[0], node.children[1], Syntax.arguments_of(node).first
        @used << (of = source(receiver))
        return @places.write(@places.attribute(receiver, name[..-2].to_sym), value, of) unless name == :[]=

        @used << source(key)
        @places.write(@places.item(receiver, key) || @places.whole(receiver), value, of)
      end

      def update(node)
        receiver, of = node.children[0], source(node.children[0])
        key = Syntax.items_of(node.children[2]).first if node.type == :OP_ASGN1
        place = key && @places.item(receiver, key)
        place = @places.attribute(receiver, node.children[2]) if node.type == :OP_ASGN2
        is_optional = node.children.intersect?(%i[|| &&])
        value = [is_optional ? "either" : "computed", place ? @places.read(place, of) : of, source(node.children.last)]
        @used << source(key)
        @places.write(place, value, of, is_a_guess: is_optional)
        value
      end

      def call(node)
        receiver, name, given = Syntax.receiver_of(node), Syntax.method_of(node), Syntax.arguments_of(node)
        of = receiver ? source(receiver) : nil
        spread, plain = given.partition { SPREADS.include?(_1.type) }
        arguments = plain.map { source(_1) }
        return computed(of || CONSTANT, *arguments) if @places.full?

        keywords = arguments.last[1].except("*") if plain.last&.type == :HASH
        site = { name: name.to_s, receiver: (of unless name == :new), arguments: arguments, keywords: keywords }
        called = ["call", @places.add("call", **site, rest: spread.first && computed(source(spread.first)))]
        change(receiver, name, of, plain, arguments) if receiver
        result(node, called, of, arguments)
      end

      def change(receiver, name, of, given, arguments)
        if APPENDERS.include?(name) && given.one?
          @places.write(@places.item(receiver, ->(*) { -1 }), arguments[0], of)
        elsif name == :store && given.size == 2
          @places.write(@places.item(receiver, given[0]), arguments[1], of)
        elsif APPENDERS.include?(name) || CHANGERS.include?(name) || name.match?(/\w!\z/)
          @places.write(@places.whole(receiver), computed(*arguments))
        else
          return
        end
        # A string has no identity, so its change is a new value of its variable.
        place = @places.of(receiver)
        @places.write(only_strings(place), computed(of, *arguments), is_a_guess: true) if place
      end

      def only_strings(place)
        Place.new(place.site, lambda do |frame, binding|
          found = place.find.call(frame, binding)
          found if found && String === found[2]
        end)
      end

      def result(node, called, of, arguments)
        name, receiver = Syntax.method_of(node), Syntax.receiver_of(node)
        written = Syntax.path_to(receiver, name)
        cause = VARYING.find { |pattern, _| pattern.match?(written) }
        return computed(called, ["varying", cause.last]) if cause
        return ["new", {}, called] if name == :new
        return ["either", called, *[of, *arguments].map { ["items", _1] }] if of && COPIERS.include?(name)

        place = @places.of(node)
        place ? ["either", called, @places.read(place, of || %w[variable self])] : called
      end
    end
  end
end
