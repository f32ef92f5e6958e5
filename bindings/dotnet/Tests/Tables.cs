using System.Numerics;
using System.Reflection;
using System.Runtime.InteropServices;

namespace Warpfold.Tests;

/// <summary>Each row of the library's tables of operations and types is there in .NET, and works.</summary>
internal static class Tables
{
    private static readonly Type Elements = typeof(Reduce).Assembly.GetType("Warpfold.Interop.Elements")!;

    /// <summary>Every operation, whether or not it has a constant.</summary>
    public static IEnumerable<Operation> Operations => Rows(OpName).Select(row => (Operation)row.Number);

    [Test]
    private static void EveryRowHasItsConstant()
    {
        const string Place = "in bindings/dotnet/Warpfold/Enums.cs has no constant for";
        foreach ((int number, string name) in Rows(OpName))
        {
            Check.True(Enum.IsDefined((Operation)number), $"Operation {Place} {name}, which is {number}");
        }
        foreach ((int number, string name) in Rows(TypeName))
        {
            Check.True(Enum.IsDefined((ElementType)number), $"ElementType {Place} {name}, which is {number}");
        }
    }

    [Test]
    private static void EveryTypeHasOneOfItsSize()
    {
        var types = (Dictionary<Type, ElementType>)Field("Types");
        foreach ((int number, string name) in Rows(TypeName))
        {
            Type? type = types.SingleOrDefault(pair => (int)pair.Value == number).Key;
            Check.True(type is not null, $"bindings/dotnet/Warpfold/Interop/Elements.cs has no .NET type for {name}");
            Check.Equal(TypeSize(number), type == typeof(BigInteger) ? (int)Field("WidestBytes") : Header.Size(type!));
            Check.True(TypeSize(number) <= (int)Field("WidestBytes"));
        }
    }

    [Test]
    private static void EveryOperationWorksInEveryForm(Device device)
    {
        double[] x = Reference.Doubles(100, 20, seed: 6);
        var on = new ReduceOptions { Device = device };
        foreach (Operation operation in Operations)
        {
            ArrayView y = TakesY(operation) ? x : default(ArrayView);
            double whole = Reduce.Compute<double>(operation, x, on, y: y);
            using var accumulator = new Accumulator(operation);
            accumulator.Add(x, on, y: y);
            Check.True(accumulator.Operations.Contains(operation));
            Check.Equal(whole, accumulator.Result<double>(operation));
            Check.Sequence([whole], Reduce.Segments<double>(operation, x, new[] { 0, x.Length }, on, y: y));
        }
        Check.Throws<ArgumentException>(() => _ = new Accumulator(Operations.Last() + 1), "not an operation");
    }

    public static bool TakesY(Operation operation)
    {
        Type native = typeof(Reduce).Assembly.GetType("Warpfold.Interop.Native")!;
        object info = native.GetMethod("Describe")!.Invoke(null, [operation])!;
        return (int)info.GetType().GetField("Operands")!.GetValue(info)! == 2;
    }

    private static object Field(string name) =>
        Elements.GetField(name, BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic)!.GetValue(null)!;

    private static IEnumerable<(int Number, string Name)> Rows(Func<int, nint> name)
    {
        for (int number = 1; Marshal.PtrToStringUTF8(name(number)) is string text; number++)
        {
            yield return (number, text);
        }
    }

    [DllImport("warpfold", EntryPoint = "wf_op_name")]
    private static extern nint OpName(int operation);

    [DllImport("warpfold", EntryPoint = "wf_type_name")]
    private static extern nint TypeName(int type);

    [DllImport("warpfold", EntryPoint = "wf_type_size")]
    private static extern int TypeSize(int type);
}
