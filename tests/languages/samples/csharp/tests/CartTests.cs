using Facts;

namespace Shop.Tests;

public class CartTests
{
    [Fact]
    public void AddsUp()
    {
        var expected = 21;
        Assert.Equal(expected, 8 + 3 + 10); // @passing
    }

    [Fact]
    public void RefusesNonsense()
    {
        Assert.Throws<FormatException>(() => int.Parse("tea"));
    }

    [Fact]
    public void AddsUpWrongly()
    {
        var actual = 20;
        Assert.Equal(21, actual); // @failing
    }
}
