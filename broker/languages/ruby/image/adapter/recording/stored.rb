# frozen_string_literal: true

module DebugBroker
  module Recording
    NOTHING = Object.new.freeze

    # Reads what objects store, through the core classes' own methods, so that no code of the program runs.
    module Stored
      CLASS, VARIABLES, GET, HAS = %i[class instance_variables instance_variable_get instance_variable_defined?].map do
        Kernel.instance_method(_1)
      end
      ID = BasicObject.instance_method(:__id__)
      METHOD, DEFINES, HIDES = %i[instance_method method_defined? private_method_defined?].map do
        Module.instance_method(_1)
      end
      ARRAY_SIZE, ARRAY_AT, ARRAY_FIRST = %i[size at first].map { Array.instance_method(_1) }
      HASH_SIZE, HASH_FETCH, HASH_EACH = %i[size fetch each_pair].map { Hash.instance_method(_1) }

      module_function

      def plain?(value)
        case value
        when nil, true, false, Integer, Float, Symbol, String, Range, Rational, Regexp, Time, Proc, Module then true
        else false
        end
      end

      def holder_id(object) = ID.bind_call(object) & 0xFFFFFFFF

      def identity(value) = plain?(value) ? 0 : holder_id(value)

      def variable(object, name) = HAS.bind_call(object, name) ? GET.bind_call(object, name) : NOTHING

      # What `object.name` gives, if that is an `attr_reader` or a member of a Struct or a Data.
      def attribute(object, name)
        type = CLASS.bind_call(object)
        return NOTHING unless DEFINES.bind_call(type, name) || HIDES.bind_call(type, name)

        method = METHOD.bind_call(type, name)
        return NOTHING if RubyVM::InstructionSequence.of(method)
        return variable(object, :"@#{method.original_name}") if method.source_location

        members(object).fetch(name, NOTHING)
      rescue NameError # no variable can have such a name
        NOTHING
      end

      # One that is yet to be loaded is left alone, since reading it would load it.
      def constant(nesting, name)
        owner = [*nesting, Object].find { Values.through(Module, :const_defined?, _1, name, false) }
        is_loaded = owner && !Values.through(Module, :autoload?, owner, name)
        is_loaded ? Values.through(Module, :const_get, owner, name, false) : NOTHING
      end

      # The key, counted from the start if it is an index, and the item.
      def item(holder, key)
        if Array === holder && Integer === key
          size = ARRAY_SIZE.bind_call(holder)
          [key % [size, 1].max, (-size...size).cover?(key) ? ARRAY_AT.bind_call(holder, key) : NOTHING]
        else
          [key, Hash === holder && plain?(key) ? HASH_FETCH.bind_call(holder, key, NOTHING) : NOTHING]
        end
      end

      def members(object)
        if Struct === object
          Values.through(Struct, :to_h, object)
        else
          RUBY_VERSION >= "3.2" && Data === object ? Values.through(Data, :to_h, object) : {}
        end
      end

      def fields(object, most)
        [*members(object), *VARIABLES.bind_call(object).first(most + 1).map { [_1, GET.bind_call(object, _1)] }]
      end

      def entries(hash, most)
        found = []
        HASH_EACH.bind_call(hash) { |key, value| break if (found << [key, value]).size >= most }
        found
      end
    end
  end
end
