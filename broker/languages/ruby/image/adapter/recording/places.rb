# frozen_string_literal: true

module DebugBroker
  module Recording
    CONSTANT = ["computed"].freeze

    # What is logged before and after a statement runs. Each action takes the frame and its binding.
    Plan = Struct.new(:site, :line, :lines, :reads, :before, :after, :returning, :is_in_ensure, :is_exit)

    # Somewhere that a value is kept. `find` gives its holder, the text of its key if that varies, and the value.
    Place = Struct.new(:site, :find)

    # Finds the places that expressions name, and plans their reads and writes.
    class Places
      SELF = ->(_, binding) { binding.receiver }

      attr_reader :sites
      # Whether the code that is being read may not run, so that only a change shows that it has.
      attr_accessor :is_conditional

      def initialize(log, plan, scope)
        @log, @plan, @scope = log, plan, scope
        @sites = [{}]
      end

      def full? = @sites.size >= EventLog::SITES_A_BLOCK - 16

      def add(kind, **site) = @sites.push({ kind: kind, **site }).size - 1

      def logger(kind, stream, **site) = Logger.new(@log, stream, @plan.site + add(kind, **site))

      def variable(name)
        key = @scope.shared_key(name)
        site = key ? { path: name, place: "field", key: key } : { path: name }
        Place.new(site, lambda do |_, binding|
          [0, nil, binding.local_variable_get(name)] if binding.local_variable_defined?(name)
        end)
      end

      # Nil if only running the program's code would find it.
      def of(node)
        name = node.children[0]
        case node.type
        when :LVAR, :DVAR, :LASGN, :DASGN then variable(name) if name&.match?(/\A[[:alpha:]_]/)
        when :IVAR, :IASGN then field(name.to_s, name, SELF) { Stored.variable(_1, name) }
        when :GVAR, :GASGN, :CVAR, :CVASGN, :CONST, :CDECL then global(name) if Symbol === name
        when :VCALL then attribute(nil, name)
        when :CALL, :QCALL then called(node)
        end
      end

      def attribute(receiver, name)
        holder = receiver ? getter(receiver) : SELF
        holder && field(Syntax.path_to(receiver, name), name, holder) { Stored.attribute(_1, name) }
      end

      def item(receiver, key)
        holder = getter(receiver)
        key = Node === key ? getter(key) : key
        holder && key && Place.new({ path: Syntax.path_of(receiver), place: "item" }, lambda do |frame, binding|
          object, given = holder.call(frame, binding), key.call(frame, binding)
          given, value = Stored.item(object, given)
          [Stored.holder_id(object), "\x1f#{Previews.of(given)}", value, object] unless NOTHING.equal?(value)
        end)
      end

      def whole(receiver)
        holder = getter(receiver)
        holder && Place.new({ path: Syntax.path_of(receiver), place: "whole" }, lambda do |frame, binding|
          object = holder.call(frame, binding)
          [Stored.holder_id(object), nil, object] unless NOTHING.equal?(object) || Stored.plain?(object)
        end)
      end

      def getter(node)
        return SELF if node.type == :SELF
        return ->(*) { Syntax.literal(node) } unless NOTHING.equal?(Syntax.literal(node))
        return arithmetic(node) if node.type == :OPCALL

        place = of(node)
        place && ->(frame, binding) { (found = place.find.call(frame, binding)) ? found[2] : NOTHING }
      end

      # Returns the source of its value.
      def read(place, of = nil)
        return ["variable", place.site[:path]] unless place.site[:place]
        return CONSTANT if full?

        log = logger("read", :line, **place.site, of: of)
        @plan.reads << lambda do |frame, binding|
          holder, key, value = place.find.call(frame, binding)
          log.log(frame.call, holder, value, key) if holder && !(Module === value)
        end
        ["read", @sites.size - 1]
      end

      def write(place, source, of = nil, is_a_guess: false)
        return if place.nil? || full?

        log = logger("write", :line, **place.site, source: source, of: of)
        needs_change = is_a_guess || @is_conditional
        @plan.before << ->(frame, binding) { frame.kept[log] = state(place.find.call(frame, binding)) } if needs_change
        @plan.after << lambda do |frame, binding|
          holder, key, value, object = found = place.find.call(frame, binding)
          next if holder.nil? || (needs_change && frame.kept[log] == state(found))

          log.log(frame.call, holder, value, key && (key + Previews.if_small(object)))
        end
      end

      private

      def state(found) = found && [found[1], Stored.identity(found[2]), Previews.of(found[2], Previews::SHORT)]

      def field(path, key, holder, &read)
        Place.new({ path: path, place: "field", key: key }, lambda do |frame, binding|
          object = holder.call(frame, binding)
          value = NOTHING.equal?(object) ? NOTHING : read.call(object)
          [Stored.holder_id(object), nil, value] unless NOTHING.equal?(value)
        end)
      end

      def global(name)
        return if name.match?(/\A\$\W|\A\$_\z/)

        code = "#{Stored}.constant(::Module.nesting, #{name.inspect})"
        code = "defined?(#{name}) ? #{name} : #{Recording}::NOTHING" if name.match?(/\A[$@]/)
        Place.new({ path: name, place: "field", key: "global #{name}" }, lambda do |_, binding|
          value = binding.eval(code)
          [0, nil, value] unless NOTHING.equal?(value)
        end)
      end

      def called(node)
        receiver, name, arguments = node.children[0], node.children[1], Syntax.arguments_of(node)
        return item(receiver, arguments[0]) if %i[[] fetch at dig delete].include?(name) && arguments.size == 1
        return if arguments.any?

        index = { first: 0, shift: 0, last: -1, pop: -1 }[name]
        index ? item(receiver, ->(*) { index }) : attribute(receiver, name)
      end

      def arithmetic(node)
        operator = node.children[1]
        operands = [node.children[0], *Syntax.arguments_of(node)].map { getter(_1) }
        return unless %i[+ - *].include?(operator) && operands.size == 2 && operands.all?

        lambda do |frame, binding|
          numbers = operands.map { _1.call(frame, binding) }
          numbers.all?(Integer) ? numbers.inject(operator) : NOTHING
        end
      end
    end
  end
end
