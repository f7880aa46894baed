Console.WriteLine("another program"); // @unloaded
