def factorial(n)
  return 1 if n <= 1

  rest = factorial(n - 1)
  n * rest
end

def twice(n)
  n * 2
end

def refuse(n)
  raise RangeError, "no #{n}"
end

def grow(list)
  list << 4
  nil
end

def tangle
  product = factorial(4)
  doubled = [1, 2, 3].map(&method(:twice))
  grow(doubled)
  caught = false
  begin
    refuse(7)
  rescue RangeError
    caught = true
  end
  puts [product, doubled.size, caught].join(" ")
end

tangle
