$calls = 0

class Order
  attr_accessor :count

  def initialize
    @count = -1 # @blank
    @notes = {}
  end
end

def settings
  offset = 0 # @unrelated
  verbose = true
  proxy = nil
  [offset, verbose, proxy]
end

def boxes(units, size)
  units / size # @divide
end

def lookup(table, code)
  table[code] # @lookup
end

def quote(units)
  count = boxes(units, 12) # @count
  rate = lookup({ "EU" => 4 }, "eu")
  days = "abc".size
  rush = days < 5 # @compare
  { count: count, rate: rate, rush: rush }
end

def fill(target, amount)
  $calls += 1 # @global
  target.count = amount # @fill
end

def spoil(row)
  row[2500] = -777 # @spoil
end

def band(kilos)
  if kilos > 2 # @branch
    return "medium" # @medium
  end
  "small"
end

def counter
  total = 0
  lambda do |step|
    total += step # @closure
    total
  end
end

def price(units)
  result = quote(units)
  order, other = Order.new, Order.new
  same = order
  fill(same, result[:count])
  fill(other, 0) # @other
  queue = []
  queue << 0 # @first
  queue << order.count # @queued
  queue << 0
  settings
  boxed = queue[1] # @boxed
  rate = result[:rate]
  rush = result[:rush]
  cells = Array.new(5000, 1)
  spoil(cells)
  cell = cells[2500]
  size = band(31)
  add = counter
  add.call(2)
  added = add.call(3)
  puts [boxed, rate.nil?, rush, cell, size, added].join(" ")
  boxed
end

def stamp(duration)
  began = (Time.now.to_f * 1_000_000).to_i # @clock
  label = "at #{began}"
  doubled = duration * 2
  [label, doubled]
end

def square(n)
  n * n
end

def spin(rounds)
  total = 0
  rounds.times do |n|
    total += square(n % 1000) # @spin
  end
  total
end

if $PROGRAM_NAME == __FILE__
  case ARGV[0]
  when "price" then price(7)
  when "stamp" then stamp(ARGV[1].to_i)
  else puts spin(ARGV[1].to_i)
  end
end
