puts "unused" # @unloaded
