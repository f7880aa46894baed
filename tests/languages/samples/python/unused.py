print("unused")  # @unloaded
