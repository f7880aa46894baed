# frozen_string_literal: true

require_relative "breakpoints"
require_relative "deadlocks"
require_relative "failures"
require_relative "stops"
require_relative "values"

module DebugBroker
  # A request cannot be served. The text is for the caller.
  class Refused < StandardError; end

  # One process's DAP connection, and rdbg's user interface. A thread of its own reads and answers requests;
  # only an evaluation runs on the program's.
  class Adapter < DEBUGGER__::UI_Base
    CAPABILITIES = %w[ConfigurationDoneRequest FunctionBreakpoints SetExpression CancelRequest].freeze
    MOVES = %w[continue next stepIn stepOut].freeze
    SOCKET = ENV.fetch("DEBUG_BROKER_SOCKET")
    DUPLICATE = 0 # F_DUPFD
    LOWEST_DESCRIPTOR = 900

    class << self
      attr_reader :current

      def start
        @current = new
        DEBUGGER__::CONFIG.set_config(no_rc: true, log_level: "FATAL")
        DEBUGGER__.initialize_session { @current }
        Failures.watch
        @current.await_configuration
      end

      def start_in_fork
        @current.deactivate
        @current = new
        DEBUGGER__::SESSION.forget_parent
        DEBUGGER__::SESSION.activate(@current, on_fork: true)
        @current.await_configuration
      end
    end

    attr_reader :descriptor, :reader_thread, :stops, :breakpoints, :exception_filters

    def initialize
      super
      @socket = connect
      @descriptor = @socket.fileno
      @sent = 0
      @configured = Thread::Queue.new
      @exception_filters = []
      @values = Values.new
      @stops = Stops.new
      @breakpoints = Breakpoints.new
    end

    def await_configuration
      @configured.pop
      @stops.stop_on_entry if @stops_on_entry
    end

    def announce(event, **body) = write(type: "event", event: event, body: body)

    # What rdbg asks of a user interface.

    def activate(_session, on_fork: false)
      @reader_thread = Thread.new { read_requests }
      @reader_thread.name = "DEBUGGER__::DAP"
    end

    def deactivate
      @breakpoints.set_functions([])
      @descriptor = nil
      @socket.close
    rescue SystemCallError # the program has closed it
      nil
    end

    def readline(_prompt) = @stops.next_command
    def event(type, *) = (announce("stopped", **@stops.shown) if type == :suspended)
    def puts(*) = nil
    def remote? = true

    private

    def read_requests
      while (header = next_header)
        request = JSON.parse(@socket.read(header[/\d+/].to_i).force_encoding("UTF-8"))
        answer(request) { perform(request, request["arguments"] || {}) }
      end
    rescue IOError, SystemCallError
      report_loss
    ensure
      @configured.close
      @exception_filters = []
      @stops.abandon
    end

    def next_header
      deadlocks = Deadlocks.new
      deadlocks.check(@stops.busy? || !@configured.closed?) until @socket.wait_readable(Deadlocks::CHECK_SECONDS)
      @socket.gets("\r\n\r\n")
    end

    def answer(request)
      reply = { type: "response", request_seq: request["seq"], command: request["command"] }
      body = yield
      write(**reply, success: true, body: body.is_a?(Hash) ? body : {}) unless body == :later
    rescue Exception => e # an expression may raise anything, SystemExit included
      write(**reply, success: false, message: Refused === e ? e.message : Values.summary(e))
    end

    # One write for each message keeps it whole. A Mutex cannot be had within a signal handler.
    def write(**message)
      @socket.write(framed(message))
    rescue IOError, SystemCallError
      report_loss
    end

    def framed(message)
      text = JSON.generate({ seq: @sent += 1, **message })
      "Content-Length: #{text.bytesize}\r\n\r\n#{text}"
    end

    # Native code has closed the descriptor. A connection of its own tells the broker, once.
    def report_loss
      return unless @descriptor

      @descriptor = nil
      body = { reason: "the program closed its debugger's connection" }
      UNIXSocket.open(SOCKET) { _1.write(framed(type: "event", event: "unwatched", body: body)) }
    rescue IOError, SystemCallError
      nil
    end

    # High up, where the next file that the program opens will not take its place if it is closed.
    def connect
      socket = UNIXSocket.new(SOCKET)
      lowest = [LOWEST_DESCRIPTOR, Process.getrlimit(:NOFILE).first / 2].min
      moved = UNIXSocket.for_fd(socket.fcntl(DUPLICATE, lowest)).binmode
      moved.close_on_exec = true
      socket.close
      moved
    end

    def perform(request, arguments)
      case request["command"]
      when "initialize" then CAPABILITIES.to_h { ["supports#{_1}", true] }
      when "launch", "attach" then introduce(arguments)
      when "configurationDone" then @configured.close
      when "setBreakpoints"
        { breakpoints: @breakpoints.set_lines(arguments.dig("source", "path"), arguments["breakpoints"]) }
      when "setFunctionBreakpoints"
        { breakpoints: @breakpoints.set_functions(arguments["breakpoints"]) }
      when "setExceptionBreakpoints" then @exception_filters = arguments["filters"]
      when "threads" then { threads: @stops.threads }
      when "pause" then @stops.pause
      when "cancel" then @stops.interrupt(arguments["requestId"])
      when *MOVES then move(request, arguments)
      else inspect_frames(request, arguments)
      end
    end

    def introduce(arguments)
      @stops_on_entry = arguments["stopOnEntry"]
      announce("process", name: $PROGRAM_NAME, systemProcessId: Process.pid)
      announce("initialized")
    end

    def move(request, arguments)
      @stops.resume(request["command"], arguments["threadId"]) do
        @values = Values.new
        answer(request) { {} } # first, since the program may end at once
      end
      :later
    end

    def inspect_frames(request, arguments)
      case request["command"]
      when "stackTrace"
        @stops.stack(arguments["threadId"], arguments["startFrame"] || 0, arguments["levels"])
      when "scopes"
        { scopes: @values.scopes(@stops.frame(arguments["frameId"]).binding) }
      when "variables"
        selection = arguments.values_at("variablesReference", "start", "count", "name")
        { variables: @values.children(*selection) }
      when "evaluate" then evaluate(request, arguments["expression"], :result)
      when "setExpression"
        evaluate(request, "#{arguments["expression"]} = (#{arguments["value"]}\n)", :value)
      else raise Refused, "the Ruby adapter does not take #{request["command"]}"
      end
    end

    def evaluate(request, code, key)
      frame = @stops.frame(request["arguments"]["frameId"])
      raise Refused, "no variables here: the thread is blocked, or its stack overflowed" unless frame.binding

      @stops.run_in(frame, request["seq"]) do |interruptibly|
        answer(request) do
          value = interruptibly.call { frame.binding.eval(code, "(evaluate)") }
          @values.describe(value).transform_keys(value: key)
        end
      end
      :later
    end
  end
end
