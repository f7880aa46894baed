# frozen_string_literal: true

module DebugBroker
  module Recording
    Node = RubyVM::AbstractSyntaxTree::Node
    # `within` is the line of the branch that decides whether it runs.
    Statement = Struct.new(:node, :within, :is_in_ensure)

    # A file's top level, a method or a block, with its statements by line.
    class Scope
      # Methods whose block runs later, in a call of its own.
      KEEPERS = %i[lambda proc new define_method it specify test let let! subject before after around].freeze
      BRANCHES = %i[IF UNLESS WHILE UNTIL CASE CASE2 CASE3 WHEN IN].freeze
      VARIABLES = %i[LVAR DVAR LASGN DASGN].freeze
      EXITS = %i[RETURN NEXT BREAK].freeze

      # `head` is the call that a block is given to. `plans` are by line, and `function` is set once it runs.
      attr_reader :kind, :name, :node, :parent, :head, :statements, :plans
      attr_accessor :function, :round

      def self.of_file(path)
        verbose, $VERBOSE = $VERBOSE, nil
        new(:top, "<module>", RubyVM::AbstractSyntaxTree.parse_file(path, keep_script_lines: true), nil)
      rescue SyntaxError, SystemCallError
        nil
      ensure
        $VERBOSE = verbose
      end

      def initialize(kind, name, node, parent, head = nil)
        @kind, @name, @node, @parent, @head = kind, name, node, parent, head
        @statements, @plans, @shared = {}, {}, {}
        @locals = node.children[0].dup
        # All of the file's methods by their line, and its blocks by the negative of theirs.
        @inner = parent ? parent.inner : Hash.new { |all, line| all[line] = [] }
        @inner[kind == :block ? -line : line] << self unless kind == :top
        @is_kept = kind == :block && (head.nil? || KEEPERS.include?(Syntax.method_of(head)))
        add(node.children[2], 0, false)
      end

      def line = @kind == :top ? 1 : @node.first_lineno

      # The method or the block that begins at that line, with the block's parameters if several do.
      def find(kind, line)
        found = @inner.fetch(kind == :block ? -line : line) { return }
        parameters = yield if found.size > 1
        (parameters && found.find { _1.locals.compact.first(parameters.size) == parameters }) || found.first
      end

      # What tells a variable from others of its name, if a block that runs later shares it.
      def shared_key(name)
        owner = owner_of(name)
        "#{owner.object_id}:#{name}" if owner&.shared&.key?(name)
      end

      def kept? = @is_kept

      protected

      attr_reader :inner, :locals, :shared

      def owner_of(name) = @locals.include?(name) ? self : (@parent.owner_of(name) if @kind == :block)

      def share(name, is_kept = false)
        return @shared[name] = true if @locals.include?(name) && is_kept

        @parent.share(name, is_kept || kept?) if @kind == :block && !@locals.include?(name)
      end

      private

      def add(node, within, is_in_ensure)
        return unless Node === node

        (node.type == :BLOCK ? node.children : [node]).grep(Node).each do |statement|
          visit(statement, within, is_in_ensure)
          register(statement, within, is_in_ensure) unless %i[BLOCK BEGIN RESCUE ENSURE].include?(statement.type)
          within = statement.first_lineno if exits_early?(statement)
        end
      end

      # Inner statements are registered first. An outer one takes its own first line, and the lines left over.
      def register(node, within, is_in_ensure)
        statement = Statement.new(node, within, is_in_ensure)
        (node.first_lineno..node.last_lineno).each { @statements[_1] ||= statement }
        first = @statements[node.first_lineno].node
        is_leftmost = first.first_column >= node.first_column || first.first_lineno < node.first_lineno
        @statements[node.first_lineno] = statement if is_leftmost
      end

      def visit(node, within, is_in_ensure, variable = nil)
        return unless Node === node

        children = node.children
        case node.type
        when :DEFN, :DEFS then Scope.new(:method, children[-2].to_s, children[-1], self)
        when :LAMBDA then Scope.new(:block, variable&.to_s || "block in #{@name}", children[0], self)
        when :ITER, :FOR then visit_block(node, within, is_in_ensure, variable)
        when :CLASS, :MODULE, :SCLASS then add(children[-1].children[2], 0, false)
        when :BLOCK then add(node, within, is_in_ensure)
        when :BEGIN, :RESCUE, :RESBODY, :ENSURE
          children.each_with_index { |child, at| add(child, within, is_in_ensure || (node.type == :ENSURE && at == 1)) }
        when *BRANCHES
          visit(children[0], within, is_in_ensure)
          children.drop(1).each { add(_1, node.first_lineno, is_in_ensure) }
        else
          share(children[0]) if VARIABLES.include?(node.type)
          children.each { visit(_1, within, is_in_ensure, (children[0] if VARIABLES.include?(node.type))) }
        end
      end

      def visit_block(node, within, is_in_ensure, variable)
        head, body = node.children
        visit(head, within, is_in_ensure)
        method, title = Syntax.method_of(head), Syntax.literal(Syntax.arguments_of(head).first)
        name = Symbol === title ? title.to_s : ("#{method} #{title}" if String === title)
        name = (variable if %i[lambda proc].include?(method)) unless KEEPERS.include?(method) && name
        Scope.new(:block, name&.to_s || "block in #{@name}", body, self, head)
      end

      def exits_early?(node)
        return false unless %i[IF UNLESS].include?(node.type)

        last = node.children[1]
        last = last.children.last if last&.type == :BLOCK
        Node === last && (EXITS.include?(last.type) || Syntax.method_of(last) == :raise)
      end
    end
  end
end
