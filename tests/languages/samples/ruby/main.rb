require_relative "lib/cart"

Address = Data.define(:city)
Order = Struct.new(:id, :customer, :items)

class Customer
  def initialize(name, address)
    @name = name
    @address = address
  end

  def to_s
    puts "getter ran"
    @name
  end
  alias inspect to_s
  alias address to_s
end

class Node
  attr_accessor :next
end

def checkout
  discount = 1
  items = sample_items
  amount = total(items) # @checkout
  puts "total #{amount - discount}" # @print
end

def values
  text = "héllo"
  numbers = [1, 2, 3]
  stock = { "tea" => 2 }
  order = Order.new(7, Customer.new("Ada", Address.new("Paris")), sample_items)
  puts "values" # @values
end

def secrets
  settings = { password: "hunter2-made-up", host: "db.internal" }
  url = "redis://:made-up-pw@cache:6379"
  api_key = "made-up-key-0123456789"
  token_count = 3
  puts "secrets" # @secrets
end

def big
  million = (0...1_000_000).to_a
  huge = "x" * 50_000_000
  cycle = Node.new
  cycle.next = cycle
  puts "big" # @big
end

def many
  vNN = NN # @repeat 500
  puts "many" # @many
end

def descend(depth)
  if depth == 0
    puts "bottom" # @bottom
  else
    descend(depth - 1)
  end
end

def hot
  sum = 0
  2000.times do |round|
    sum += round # @hot
  end
end

def spin
  turns = 0
  puts "spinning"
  while true
    turns += 1 # @spin
  end
end

def nap
  puts "sleeping"
  sleep 3600 # @nap
end

def leave
  puts "to stdout"
  warn "to stderr"
  exit 3
end

def explode
  attempts = 3
  raise ArgumentError, "out of tea" # @raise
end

def crash
  begin
    raise "rescued"
  rescue RuntimeError
    nil
  end
  explode
end

case ARGV.shift
when "cart" then checkout
when "values" then values
when "secrets" then secrets
when "big" then big
when "many" then many
when "deep" then descend(10_000)
when "hot" then hot
when "spin" then spin
when "sleep" then nap
when "echo" then puts "got #{gets}"
when "exit" then leave
when "crash" then crash
end
