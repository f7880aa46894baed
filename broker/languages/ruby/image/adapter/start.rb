# frozen_string_literal: true

# Every Ruby process of a debugged program loads this first, through RUBYOPT, and waits here for the broker.
# rdbg traces, stops and steps. The files beside this one answer DAP, where rdbg's own answers would not do.

require "json"
require "socket"
require_relative "debug_broker/rdbg"
require_relative "debug_broker/adapter"

$stdout.sync = true
DebugBroker::Adapter.start
if (options = ENV.fetch("DEBUG_BROKER_RECORDING", nil))
  require_relative "recording/recorder"
  DebugBroker::Recording::Recorder.new(JSON.parse(options)).start
end
