using Warpfold.Interop;

namespace Warpfold;

/// <summary>How to reduce. A call ignores the options that don't concern it.</summary>
public readonly record struct ReduceOptions
{
    /// <summary>Where to work; by default, where the data lives. Data elsewhere is copied.</summary>
    public Device? Device { get; init; }

    /// <summary>The most CPU threads to use; 0 for all that the process may use.</summary>
    public int Threads { get; init; }

    /// <summary>The stream on which GPU work is ordered; by default the legacy default stream.</summary>
    public DeviceStream? Stream { get; init; }

    /// <summary>Leaves out NaNs. Indices still count them.</summary>
    public bool SkipNaN { get; init; }

    /// <summary>A variance divides by the count less this: 1 gives the sample variance.</summary>
    public long Ddof { get; init; }

    /// <summary>An expression to apply to each element first. It makes the results floating.</summary>
    public Map? Map { get; init; }

    /// <summary>The map's p0, p1 and so on.</summary>
    public ReadOnlyMemory<double> Scalars { get; init; }

    /// <summary>Where the operand lies in a larger array, for the indices of extremes.</summary>
    public Placement? Placement { get; init; }

    /// <summary>
    /// The minimum, maximum or index of no elements, which is otherwise <see cref="Status.Empty"/>: such as
    /// <c>double.NaN</c> or <c>-1</c>. It has the result's type, or an element type, from which it is converted as a
    /// result is.
    /// </summary>
    public ValueType? IfEmpty { get; init; }

    /// <summary>Refuses a stream of one GPU for work on another, whose driver could not make sense of it.</summary>
    internal void CheckStream(Device? device)
    {
        if (device is { Info.Kind: not DeviceKind.Cpu })
        {
            device.CheckOwns(Stream?.Device, nameof(Stream));
        }
    }

    internal unsafe NativeOptions ToNative(nint stream)
    {
        CheckStream(Device);
        ArgumentOutOfRangeException.ThrowIfNegative(Threads);
        ArgumentOutOfRangeException.ThrowIfNegative(Ddof);
        return new NativeOptions
        {
            Size = sizeof(NativeOptions),
            Threads = Threads,
            Device = Device?.Handle ?? 0,
            Stream = stream,
            Flags = SkipNaN ? 1 : 0,
            Ddof = Ddof,
        };
    }
}
