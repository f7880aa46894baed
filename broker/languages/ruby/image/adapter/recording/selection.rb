# frozen_string_literal: true

module DebugBroker
  module Recording
    # Which code is recorded, given the words of `record`.
    class Selection
      # `home` is a gem's folder, or "" for the workspace. `words` chose all of the file.
      SourceFile = Struct.new(:path, :home, :words, :skips_loading, :parsed) do
        def scope = (self.parsed ||= [Scope.of_file(path)]).first
      end
      GEM = %r{\A(.*/(?:gems|vendor)/[^/]+)/}

      def initialize(options)
        @options = options
        @root = File.realpath(options["root"])
        @files = Hash.new { |known, path| known[path] = judge(path) }
      end

      # Nil for a file that is never recorded.
      def file(path) = @files[path]

      # The words that name a method, or its class.
      def naming(name)
        plain = ".#{name.gsub(/::|#/, ".")}"
        @options["names"].select { |word| [plain, plain.rpartition(".").first].any? { _1.end_with?(".#{word}") } }
      end

      private

      def judge(given)
        return if given.start_with?(HOME, "<internal:", "(eval") || !File.file?(given)

        path = File.realpath(given)
        is_own = path.start_with?("#{@root}/") && !path.delete_prefix(@root).include?("/vendor/")
        named = @options["paths"].select { |_, folder| "#{path}/".start_with?("#{folder}/") }.keys
        gems = is_own ? [] : @options["names"].select { path.match?(%r{/#{Regexp.escape(_1)}(-\d[^/]*)?(/|\.rb\z)}) }
        words = [*named, *gems, *("*" if is_own && @options["workspace"])]
        return if words.empty? && (@options["names"].empty? || !(is_own || GEM.match?(path)))

        SourceFile.new(path, is_own ? "" : path[GEM, 1] || path, words, !is_own || (@options["tests"] && named.empty?))
      end
    end
  end
end
