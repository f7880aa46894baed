require "minitest/autorun"
require_relative "flow"

LOADED = band(1)

class FlowTest < Minitest::Test
  def units
    7
  end

  def setup
    @units = units
  end

  def test_price
    got = price(@units)
    assert_equal 1, got # @assert
  end
end
