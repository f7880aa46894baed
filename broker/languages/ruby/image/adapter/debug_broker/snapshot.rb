# frozen_string_literal: true

module DebugBroker
  # What some frames' variables held at a `raise`, and the objects that those lead to. A stop that comes after
  # `ensure` clauses have run puts it all back for as long as it lasts, so that expressions see it too.
  class Snapshot
    MOST_OBJECTS = 300
    MOST_ENTRIES = 10_000
    CONTAINERS = [Array, Hash, String, Struct].freeze
    # Their variables are not the program's data, or belong to the runtime.
    PASSED_OVER = [NilClass, TrueClass, FalseClass, Numeric, Symbol, Proc, Thread, IO, Exception].freeze

    # Variables, or an object's content: how to read them, how to write them, and what they were.
    Part = Struct.new(:read, :write, :saved)

    def initialize(bindings)
      @parts = []
      @seen = {}.compare_by_identity
      @is_whole = true
      pending = bindings.flat_map { [*save_locals(_1), _1.receiver] }
      pending.concat(save(pending.shift)) until pending.empty? || @seen.size >= MOST_OBJECTS
      @is_whole &&= pending.all? { passes_over?(_1) }
    end

    # False if there was more than it keeps.
    def whole? = @is_whole

    def restored
      changed = @parts.map { [_1, _1.read.call] }.reject { |part, now| same?(part.saved, now) }
      changed.each { |part, _| write(part, part.saved) }
      yield
    ensure
      changed&.each { |part, now| write(part, now) }
    end

    private

    def through(...) = Values.through(...)

    def passes_over?(value) = @seen.key?(value) || PASSED_OVER.any? { _1 === value }

    def keep(read, write) = @parts.push(Part.new(read, write, read.call)).last.saved

    def write(part, state)
      part.write.call(state)
    rescue StandardError # it has been frozen since, or is being iterated over
      @is_whole = false
    end

    def same?(one, other)
      return one == other if String === one
      return same?(one.flatten, other.flatten) if Hash === one

      one.size == other.size && one.zip(other).all? { through(BasicObject, :equal?, _1, _2) }
    end

    def save_locals(binding)
      names = binding.local_variables.grep_v(/\A_\d\z/)
      keep(
        -> { names.map { binding.local_variable_get(_1) } },
        ->(values) { names.zip(values) { binding.local_variable_set(_1, _2) } }
      )
    end

    # Returns the objects that it holds.
    def save(object)
      return [] if passes_over?(object)

      @seen[object] = true
      type = CONTAINERS.find { _1 === object }
      [*save_variables(object), *(save_content(object, type) if type)].first(MOST_OBJECTS)
    end

    def save_variables(object)
      names = through(Kernel, :instance_variables, object)
      return [] if names.empty?

      keep(
        -> { names.map { through(Kernel, :instance_variable_get, object, _1) } },
        ->(values) { names.zip(values) { through(Kernel, :instance_variable_set, object, _1, _2) } }
      )
    end

    def save_content(object, type)
      if type == String # a copy shares the text until one of the two changes
        keep(-> { String.new(object) }, -> { through(String, :replace, object, _1) })
        []
      elsif through(type, :size, object) > MOST_ENTRIES
        @is_whole = false
        []
      elsif type == Array
        keep(-> { Array.new(object) }, -> { through(Array, :replace, object, _1) })
      elsif type == Struct
        keep(-> { through(Struct, :to_a, object) }, -> { fill_struct(object, _1) })
      else # `replace` calls no key's `hash`
        keep(-> { {}.replace(object) }, -> { through(Hash, :replace, object, _1) }).flatten
      end
    end

    def fill_struct(struct, values) = values.each_with_index { through(Struct, :[]=, struct, _2, _1) }
  end
end
