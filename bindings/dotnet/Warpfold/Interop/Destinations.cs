using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Warpfold.Interop;

/// <summary>
/// A list of statistics as the library takes it. Their arrays and buffers stay in place until it is disposed of.
/// </summary>
internal sealed unsafe class Destinations : IDisposable
{
    private readonly NativeStatistic[] _statistics;
    private readonly List<ResultArray> _arrays = [];
    private readonly List<GCHandle> _pins = [];
    private readonly List<Lease> _leases = [];

    public Destinations(ReadOnlySpan<Statistic> statistics, Call call)
    {
        if (statistics.IsEmpty)
        {
            throw new ArgumentException("A call takes at least one statistic.", nameof(statistics));
        }
        _statistics = new NativeStatistic[statistics.Length];
        try
        {
            var bits = (ResultBits*)Pin(new ResultBits[statistics.Length]);
            for (int i = 0; i < statistics.Length; i++)
            {
                Statistic each = statistics[i];
                nint results = Hold(each, call);
                ValueType? value = each.IfEmpty ?? call.Options.IfEmpty;
                void* ifEmpty = Elements.WriteIfEmpty(value, each.Operation, each.Type, bits + i);
                _statistics[i] = new NativeStatistic(each.Operation, each.Type, results, ifEmpty);
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    public ReadOnlySpan<NativeStatistic> Statistics => _statistics;

    /// <summary>Completes the arrays, once the library has written the results.</summary>
    public void Finish() => _arrays.ForEach(array => array.Finish());

    public void Dispose()
    {
        _pins.ForEach(pin => pin.Free());
        _leases.ForEach(lease => lease.Dispose());
    }

    /// <summary>The address to which the library writes the statistic's results.</summary>
    private nint Hold(Statistic statistic, Call call)
    {
        if (statistic.Buffer is { } buffer)
        {
            _leases.Add(call.HoldResults(buffer));
            return _leases[^1].Value;
        }
        Array array = statistic.Array ?? throw new ArgumentException("A statistic has no place for its results.");
        call.CheckResultCount(array.LongLength);
        if (array.Length > 0 && _arrays.Exists(other => other.Values == array))
        {
            throw new ArgumentException("The results of two statistics overlap.");
        }
        _arrays.Add(new ResultArray(array, statistic.Type));
        return Pin(_arrays[^1].Written);
    }

    private nint Pin(Array array)
    {
        _pins.Add(GCHandle.Alloc(array, GCHandleType.Pinned));
        return _pins[^1].AddrOfPinnedObject();
    }
}

/// <summary>An array of results. The library writes straight to it, unless it is of BigIntegers.</summary>
internal readonly struct ResultArray(Array values, ElementType type)
{
    public Array Values => values;

    public ElementType Type => type;

    /// <summary>What the library writes to.</summary>
    public Array Written { get; } = type == ElementType.Int256 ? new ResultBits[values.Length] : values;

    public ref byte Start => ref MemoryMarshal.GetArrayDataReference(Written);

    public static ResultArray Create<T>(long count) => new(new T[count], Elements.ResultType<T>());

    /// <summary>The results, once the library has written them.</summary>
    public Array Finish()
    {
        if (Written is ResultBits[] wide)
        {
            Span<BigInteger> whole = MemoryMarshal.CreateSpan(
                ref Unsafe.As<byte, BigInteger>(ref MemoryMarshal.GetArrayDataReference(values)), wide.Length);
            for (int i = 0; i < wide.Length; i++)
            {
                whole[i] = new BigInteger(wide[i]);
            }
        }
        return values;
    }
}
