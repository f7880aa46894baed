# frozen_string_literal: true

# Usage: run_tests.rb rspec OPTION... | run_tests.rb minitest FILE_OR_FOLDER OPTION...

# Bundler hides whatever the Gemfile does not name, so the image's own runner is put on the path by hand.
def require_runner(feature, gems)
  require feature
rescue LoadError => e
  raise unless e.path == feature

  $LOAD_PATH.concat(Gem.default_path.flat_map { |root| Dir["#{root}/gems/{#{gems}}-[0-9]*/lib"] })
  require feature
end

if ARGV.shift == "rspec"
  require_runner "rspec/core", "rspec,rspec-core,rspec-expectations,rspec-mocks,rspec-support,diff-lcs"
  $PROGRAM_NAME = "rspec"
  RSpec::Core::Runner.invoke
else
  path = $PROGRAM_NAME = ARGV.shift
  require_runner "minitest", "minitest"
  files = Dir.glob("**/{*_test,test_*,*_spec}.rb", base: path).map { "#{path}/#{_1}" }
  files = [path] if File.file?(path)
  require "minitest/autorun" unless files.any? { File.binread(_1).match?(%r{test[/-]unit|Test::Unit}) }
  files.each { require File.expand_path(_1) }
end
