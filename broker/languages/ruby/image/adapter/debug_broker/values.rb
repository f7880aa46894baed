# frozen_string_literal: true

module DebugBroker
  # Describes values from what they store. Each is read through the core classes' own methods, which a
  # subclass cannot intercept, so no `inspect`, `to_s` or `method_missing` of the program runs.
  class Values
    LONGEST_TEXT = 2000
    # Variables by name.
    Scope = Struct.new(:variables)
    # Classes whose own `inspect` reads nothing but the object's plain state.
    PLAIN = %w[
      NilClass TrueClass FalseClass Integer Float Symbol Rational Regexp Time Date DateTime BigDecimal Proc
      Pathname IO Encoding
    ].freeze
    NOISY_GLOBALS = %i[$= $" $LOADED_FEATURES $FILENAME $~ $& $` $' $+ $_].freeze

    class << self
      def through(type, method, value, *arguments, &block)
        type.instance_method(method).bind_call(value, *arguments, &block)
      end

      def name_of(type) = through(Module, :name, type) || through(Module, :to_s, type)

      def type_of(value) = name_of(through(Kernel, :class, value))

      def method_name(owner, method)
        return method.to_s if owner.equal?(Object)

        attached = name_of(owner)[/\A#<Class:([\w:]+)/, 1] if through(Module, :singleton_class?, owner)
        attached ? "#{attached}.#{method}" : "#{name_of(owner)}##{method}"
      end

      def printable(text) = text.encode("UTF-8", invalid: :replace, undef: :replace).scrub

      def summary(error)
        places = %i[message to_s].filter_map { through(Kernel, :method, error, _1).source_location&.first }
        # The project's own way of wording it could change something.
        message = places.any? { DebugBroker.project?(_1) } ? through(Exception, :to_s, error) : error.message
        printable("#{type_of(error)}: #{message.to_s.strip[0, LONGEST_TEXT]}")
      rescue StandardError
        type_of(error)
      end
    end

    def initialize
      @opened = [nil]
      # One number for one object, which is how a cycle shows.
      @references = {}.compare_by_identity
    end

    def scopes(binding)
      locals = binding ? locals_of(binding) : []
      names = global_variables.grep_v(/\A\$(-|\d)/) - NOISY_GLOBALS
      globals = names.sort.map { [_1.to_s, TOPLEVEL_BINDING.eval(_1.to_s)] }
      { "locals" => locals, "globals" => globals }.map do |name, members|
        reference = refer(Scope.new(members))
        { name: name, presentationHint: name, variablesReference: reference, namedVariables: members.size }
      end
    end

    def children(reference, start, count, name)
      value = @opened.fetch(reference)
      members = name ? named(value, name) : page(value, start || 0, count&.nonzero? || size_of(value))
      members.map { |label, member| { name: label, **describe(member) } }
    end

    def describe(value)
      type = Values.type_of(value)
      text = text_of(value)
      size = text ? 0 : size_of(value)
      return { value: text || empty(value, type), type: type, variablesReference: 0 } if size.zero?

      kind = Array === value || set?(value) ? :indexedVariables : :namedVariables
      { value: type, type: type, variablesReference: refer(value), kind => size }
    end

    private

    def through(...) = Values.through(...)

    def locals_of(binding)
      locals = binding.local_variables.grep_v(/\A_\d\z/).map { [_1.to_s, binding.local_variable_get(_1)] }
      is_bare_main = TOPLEVEL_BINDING.receiver.equal?(binding.receiver) && fields(binding.receiver).empty?
      is_bare_main ? locals : locals << ["self", binding.receiver]
    end

    def refer(value) = @references[value] ||= @opened.push(value).size - 1

    def set?(value) = !Object.autoload?(:Set) && defined?(::Set) && ::Set === value

    def empty(value, type)
      case value
      when Array then "[]"
      when Hash then "{}"
      else "#<#{type}>"
      end
    end

    # Nil for a value that is best shown by its members.
    def text_of(value)
      case value
      when String then quote(value)
      when Module then Values.name_of(value) if fields(value).empty?
      when Range
        ends = %i[begin end].map { through(Range, _1, value) }
        first, last = ends.map { NilClass === _1 ? "" : describe(_1)[:value] }
        "#{first}#{through(Range, :exclude_end?, value) ? "..." : ".."}#{last}"
      else
        ancestors = through(Module, :ancestors, through(Kernel, :class, value))
        plain = ancestors.find { PLAIN.include?(Values.name_of(_1)) }
        Values.printable(through(plain, :inspect, value)) if plain
      end
    end

    def quote(text)
      length = through(String, :length, text)
      shown = Values.printable(through(String, :inspect, through(String, :slice, text, 0, LONGEST_TEXT)))
      length > LONGEST_TEXT ? "#{shown}… (#{length} chars)" : shown
    end

    def size_of(value)
      case value
      when Array then through(Array, :size, value)
      when Hash then through(Hash, :size, value)
      else set?(value) ? through(::Set, :size, value) : fields(value).size
      end
    end

    def page(value, start, count)
      if Array === value || set?(value)
        items = Array === value ? value : through(::Set, :to_a, value)
        shown = through(Array, :slice, items, start, count) || []
        shown.map.with_index(start) { |item, at| ["[#{at}]", item] }
      elsif Hash === value
        entries(value).drop(start).first(count).map { |key, item| [label_of(key), item] }
      else
        fields(value)[start, count] || []
      end
    end

    def entries(hash) = Hash.instance_method(:each_pair).bind(hash).to_enum(:call).lazy

    def label_of(key) = "[#{describe(key)[:value][0, 80]}]"

    # `items` also finds `@items`, `[:items]` and `["items"]`.
    def named(value, name)
      if Array === value || set?(value)
        at = name[/\A\[(-?\d+)\]\z/, 1]&.to_i or return []
        at += size_of(value) if at.negative?
        at.negative? ? [] : page(value, at, 1)
      elsif Hash === value
        labels = [name.sub(/\A\['(.*)'\]\z/, '["\1"]'), "[:#{name}]", "[\"#{name}\"]"]
        entries(value).map { |key, item| [label_of(key), item] }.select { labels.include?(_1.first) }.first(1)
      else
        found = fields(value).select { [name, "@#{name}"].include?(_1.first) }.first(1)
        receiver = value.variables.assoc("self") if Scope === value && found.empty?
        receiver ? fields(receiver.last).select { [name, "@#{name}"].include?(_1.first) } : found
      end
    end

    def fields(value)
      return value.variables if Scope === value

      stored = through(Kernel, :instance_variables, value).grep_v(/\A@(debug_thread|__thread)_client/)
      built_in(value) + stored.map { [_1.to_s, through(Kernel, :instance_variable_get, value, _1)] }
    end

    def built_in(value)
      if Struct === value
        through(Struct, :members, value).map(&:to_s).zip(through(Struct, :to_a, value))
      elsif RUBY_VERSION >= "3.2" && Data === value
        through(Data, :to_h, value).map { |name, member| [name.to_s, member] }
      elsif Exception === value
        readers = { "message" => :to_s, "cause" => :cause }
        readers.transform_values { through(Exception, _1, value) }.compact.to_a
      else
        []
      end
    end
  end
end
