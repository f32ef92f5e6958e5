using Warpfold.Interop;

namespace Warpfold;

/// <summary>
/// One of several results that are wanted for each group, and where it goes: an array of any rank or a buffer, with one
/// element for each group. The results are rounded straight to the type of those elements.
/// </summary>
public readonly struct Statistic
{
    /// <summary>Results that go to an array. An awaited call can't take one.</summary>
    public Statistic(Operation operation, Array results)
    {
        ArgumentNullException.ThrowIfNull(results);
        (Operation, Array) = (operation, results);
        Type = Elements.ResultType(results.GetType().GetElementType()!);
    }

    /// <summary>Results that go to a buffer.</summary>
    public Statistic(Operation operation, NativeBuffer results)
    {
        ArgumentNullException.ThrowIfNull(results);
        (Operation, Buffer) = (operation, results);
        Type = results.ResultType;
    }

    /// <summary>What is computed.</summary>
    public Operation Operation { get; }

    /// <summary>If set, it takes the place of <see cref="ReduceOptions.IfEmpty"/> for these results.</summary>
    public ValueType? IfEmpty { get; init; }

    internal ElementType Type { get; }

    internal Array? Array { get; }

    internal NativeBuffer? Buffer { get; }
}
