# frozen_string_literal: true

module DebugBroker
  module Recording
    # Values as one line of text.
    module Previews
      Detail = Struct.new(:room, :width, :depth)
      FULL, SHORT = Detail.new(160, 50, 4), Detail.new(70, 6, 1)
      LONGEST_STRING = 120
      SMALL_ITEMS, SMALL_TEXT = 12, 100
      INSPECT, LENGTH, SLICE = %i[inspect length slice].map { String.instance_method(_1) }
      VALUES = Values.new

      module_function

      def of(value, detail = FULL) = text(value, detail.room, detail.width, detail.depth)

      # A short array or hash of plain values, after a separator. Otherwise nothing.
      def if_small(holder)
        most = SMALL_ITEMS + 1
        items = Stored.entries(holder, most).map(&:last) if Hash === holder
        items ||= Stored::ARRAY_FIRST.bind_call(holder, most)
        shown = of(holder) if items.size <= SMALL_ITEMS && items.all? { Stored.plain?(_1) }
        shown && shown.size <= SMALL_TEXT ? "\x1f#{shown}" : ""
      end

      def text(value, room, width, depth)
        case value
        when nil then "nil"
        when true, false, Float then value.to_s
        when Integer then value.bit_length < 200 ? value.to_s : "<#{value.bit_length} bits>"
        when Symbol then value.inspect
        when String then quoted(value)
        when Proc then "<proc>"
        when Module then Values.name_of(value)
        when Range, Rational, Regexp, Time then VALUES.describe(value)[:value][0, LONGEST_STRING]
        else composed(value, room, width, depth)
        end
      end

      def quoted(string)
        length = LENGTH.bind_call(string)
        shown = Values.printable(INSPECT.bind_call(SLICE.bind_call(string, 0, LONGEST_STRING)))
        length > LONGEST_STRING ? "#{shown.chop}…\" (#{length} chars)" : shown
      end

      def composed(value, room, width, depth)
        opening, closing, total, members = contents(value, depth.zero? ? 0 : width)
        parts = []
        members.first(width).each do |label, member|
          break if depth.zero? || room <= label.size

          parts << "#{label}#{text(member, [room * 3 / 4, 24].max, width, depth - 1)}"
          room -= parts.last.size + 2
        end
        return "#{opening}#{parts.join(", ")}#{closing}" if parts.size >= (total || members.size)

        "#{opening}#{[*parts, "…"].join(", ")}#{closing}#{" (#{total} items)" if total && parts.any?}"
      end

      def contents(value, width)
        case value
        when Array
          ["[", "]", Stored::ARRAY_SIZE.bind_call(value), Stored::ARRAY_FIRST.bind_call(value, width).map { ["", _1] }]
        when Hash
          entries = Stored.entries(value, width).map { |key, item| ["#{text(key, 40, 3, 1)} => ", item] }
          ["{", "}", Stored::HASH_SIZE.bind_call(value), entries]
        else
          ["#{Values.type_of(value)}(", ")", nil, Stored.fields(value, width).map { |name, field| ["#{name}=", field] }]
        end
      end
    end

    # Logs the values of one site. A full preview takes longer than a line, so a run has only so many.
    class Logger
      FULL_AT_A_SITE = 20
      @full_left = 5000

      class << self
        attr_accessor :full_left
      end

      def initialize(log, stream, site)
        @write = log.method(stream)
        @site = site
        @full_left = FULL_AT_A_SITE
      end

      def log(call, holder, value, rest = nil)
        identity = Stored.identity(value)
        is_full = identity.zero? || [(@full_left -= 1), (Logger.full_left -= 1)].max >= 0
        text = Previews.of(value, is_full ? Previews::FULL : Previews::SHORT)
        @write.call(@site, call.serial, holder, identity, rest ? text + rest : text)
      end
    end
  end
end
