namespace Shop;

record Item(string name, int price, int quantity);

record Address(string city);

record Order(int id, Customer customer, List<Item> items);

class Customer(string name, Address address)
{
    public string name { get; } = name;
    public Address address { get; } = address;

    public string Greeting
    {
        get
        {
            Console.WriteLine("getter ran");
            return $"Dear {name}";
        }
    }

    public override string ToString() => Greeting;
}

class Node
{
    public Node? next;
}

static class Program
{
    static List<Item> Items() => [new("tea", 4, 2), new("jam", 3, 1), new("bun", 2, 5)];

    static int Price(Item item)
    {
        return item.price * item.quantity; // @price
    }

    static int Total(List<Item> items)
    {
        var subtotal = 0; // @first
        // @comment
        foreach (var item in items) // @loop
        {
            var cost = Price(item); // @call
            subtotal += cost; // @add
        }
        if (subtotal < 0)
        {
            Console.WriteLine("negative"); // @never
        }
        return subtotal; // @return
    }

    static void Checkout()
    {
        var discount = 1;
        var items = Items();
        var amount = Total(items); // @checkout
        Console.WriteLine($"total {amount - discount}"); // @print
    }

    static void Values()
    {
        var text = "héllo";
        var numbers = new List<int> { 1, 2, 3 };
        var stock = new Dictionary<string, int> { ["tea"] = 2 };
        var order = new Order(7, new Customer("Ada", new Address("Paris")), Items());
        Console.WriteLine("values"); // @values
    }

    static void Secrets()
    {
        var settings = new Dictionary<string, string> { ["password"] = "hunter2-made-up", ["host"] = "db.internal" };
        var url = "redis://:made-up-pw@cache:6379";
        var api_key = "made-up-key-0123456789";
        var token_count = 3;
        Console.WriteLine("secrets"); // @secrets
    }

    static void Big()
    {
        var million = Enumerable.Range(0, 1_000_000).ToList();
        var huge = new string('x', 50_000_000);
        var cycle = new Node();
        cycle.next = cycle;
        Console.WriteLine("big"); // @big
    }

    static void Many()
    {
        var vNN = NN; // @repeat 500
        Console.WriteLine("many"); // @many
    }

    static void Descend(int depth)
    {
        if (depth > 0)
            Descend(depth - 1);
        else
            Console.WriteLine("bottom"); // @bottom
    }

    static void Hot()
    {
        var sum = 0;
        for (var round = 0; round < 2000; round++)
        {
            sum += round; // @hot
        }
    }

    static void Spin()
    {
        long turns = 0;
        Console.WriteLine("spinning");
        while (true)
        {
            turns += 1; // @spin
        }
    }

    static void Nap()
    {
        Console.WriteLine("sleeping");
        Thread.Sleep(TimeSpan.FromHours(1)); // @nap
    }

    static void Explode()
    {
        try
        {
            throw new FormatException("caught");
        }
        catch (FormatException)
        {
        }
        var attempts = 3;
        throw new InvalidOperationException("out of tea"); // @raise
    }

    static int Main(string[] args)
    {
        switch (args[0])
        {
            case "cart": Checkout(); break;
            case "values": Values(); break;
            case "secrets": Secrets(); break;
            case "big": Big(); break;
            case "many": Many(); break;
            case "deep": Descend(10_000); break;
            case "hot": Hot(); break;
            case "spin": Spin(); break;
            case "sleep": Nap(); break;
            case "echo": Console.WriteLine($"got {Console.ReadLine()}"); break;
            case "crash": Explode(); break;
            case "exit":
                Console.WriteLine("to stdout");
                Console.Error.WriteLine("to stderr");
                return 3;
        }
        return 0;
    }
}
