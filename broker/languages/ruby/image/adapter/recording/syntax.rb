# frozen_string_literal: true

module DebugBroker
  module Recording
    # The parts of nodes, in the same way for each version of Ruby.
    module Syntax
      LONGEST_PATH = 80

      module_function

      def receiver_of(node) = (node.children[0] if %i[CALL OPCALL QCALL ATTRASGN].include?(node.type))

      def method_of(node)
        return node.children[0] if %i[FCALL VCALL].include?(node.type)

        node.children[1] if receiver_of(node)
      end

      def arguments_of(node)
        given = node.children.last if method_of(node) && node.type != :VCALL
        items_of(given&.type == :BLOCK_PASS ? given.children[0] : given)
      end

      # What is spread stays as one SPLAT, ARGSCAT or ARGSPUSH node.
      def items_of(list) = list.nil? || list.type == :ZLIST ? [] : list.type == :LIST ? list.children.compact : [list]

      def literal(node) = %i[LIT STR SYM INTEGER FLOAT].include?(node&.type) ? node.children[0] : NOTHING

      def path_to(receiver, name) = receiver ? "#{path_of(receiver)}.#{name}" : name.to_s

      def path_of(node)
        text = Values.printable(node.source.to_s).gsub(/\s*\n\s*/, "")
        text.size > LONGEST_PATH ? "#{text[0, LONGEST_PATH]}…" : text
      end
    end
  end
end
