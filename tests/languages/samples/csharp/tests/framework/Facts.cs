using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Threading.Tasks;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

namespace Facts;

public class FactAttribute : Attribute;

public class AssertionException(string message) : Exception(message);

public static class Assert
{
    public static void Equal(int expected, int actual)
    {
        if (expected != actual)
            throw new AssertionException($"Expected {expected} but was {actual}");
    }

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public static void Throws<T>(Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T)
        {
            return;
        }
        throw new AssertionException($"Expected {typeof(T).Name}");
    }
}

[FileExtension(".dll"), DefaultExecutorUri(Address), ExtensionUri(Address)]
public class Runner : ITestDiscoverer, ITestExecutor
{
    const string Address = "executor://facts";

    public void DiscoverTests(
        IEnumerable<string> sources, IDiscoveryContext context, IMessageLogger logger, ITestCaseDiscoverySink sink)
    {
        foreach (var test in Find(sources))
            sink.SendTestCase(test);
    }

    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle host)
    {
        var filter = context.GetTestCaseFilter(["FullyQualifiedName"], _ => TestCaseProperties.FullyQualifiedName);
        var chosen = Find(sources).Where(test => filter?.MatchTestCase(test, _ => test.FullyQualifiedName) ?? true);
        RunTests(chosen, context, host);
    }

    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle host)
    {
        foreach (var test in tests)
        {
            var result = new TestResult(test) { Outcome = TestOutcome.Passed };
            var method = (MethodInfo)test.LocalExtensionData;
            try
            {
                (method.Invoke(Activator.CreateInstance(method.DeclaringType), null) as Task)?.Wait();
            }
            catch (Exception error)
            {
                (result.Outcome, result.ErrorMessage) = (TestOutcome.Failed, error.GetBaseException().Message);
            }
            host.RecordResult(result);
        }
    }

    public void Cancel()
    {
    }

    static IEnumerable<TestCase> Find(IEnumerable<string> sources) =>
        from source in sources
        from type in Assembly.LoadFrom(source).GetTypes()
        from method in type.GetMethods()
        where method.IsDefined(typeof(FactAttribute))
        select new TestCase($"{type.FullName}.{method.Name}", new Uri(Address), source) { LocalExtensionData = method };
}
