require "minitest/autorun"
require "cart"

class CartTest < Minitest::Test
  def test_passes
    expected = 21
    assert_equal expected, total(sample_items) # @passing
  end

  def test_fails
    actual = 20
    assert_equal 21, actual # @failing
  end
end
