Item = Struct.new(:name, :price, :quantity)

def sample_items
  [Item.new("tea", 4, 2), Item.new("jam", 3, 1), Item.new("bun", 2, 5)]
end

def price(item)
  item.price * item.quantity # @price
end

def total(items)
  subtotal = 0 # @first
  # Every item counts. # @comment
  items.each do |item| # @loop
    cost = price(item) # @call
    subtotal += cost # @add
  end
  if subtotal < 0
    puts "negative" # @never
  end
  subtotal # @return
end
