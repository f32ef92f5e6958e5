namespace Warpfold.Interop;

/// <summary>A call that reads operands: it pins and leases them, and picks the library's function.</summary>
internal unsafe ref struct Call
{
    private const int AddToResults = 2;

    public uint? Axes;
    /// <summary>With axes, the keys that lie along them; without, the offsets of segments.</summary>
    public ArrayView Grouping;
    public long Groups;
    public bool AddsToResults;
    /// <summary>If set, the elements are added to it.</summary>
    public nint Accumulator;
    public readonly ReduceOptions Options;

    private readonly ArrayView _x, _y, _mask;

    public Call(ArrayView x, ArrayView y, ArrayView mask, ReduceOptions options)
    {
        _x = x.IsPresent ? x : throw new ArgumentException("The view is of nothing.", nameof(x));
        _y = y;
        _mask = mask;
        Options = options;
        if (options.Placement is { } placement && placement.Strides.Count != x.Rank)
        {
            throw new ArgumentException(
                $"The placement has {placement.Strides.Count} strides, but x has rank {x.Rank}.");
        }
    }

    private readonly bool HasKeys => Grouping.IsPresent && Axes is not null;

    public readonly Call Over(scoped ReadOnlySpan<int> axes)
    {
        uint set = 0;
        foreach (int axis in axes)
        {
            ArgumentOutOfRangeException.ThrowIfNegative(axis, nameof(axes));
            ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(axis, _x.Rank, nameof(axes));
            set |= (set >> axis & 1) == 0
                ? 1u << axis
                : throw new ArgumentException($"Axis {axis} is given twice.", nameof(axes));
        }
        return this with { Axes = set };
    }

    public readonly Call Between(ArrayView offsets) => offsets.Rank == 1 && offsets.GetLength(0) > 0
        ? this with { Grouping = offsets }
        : throw new ArgumentException("The offsets must be a vector, one longer than the results.", nameof(offsets));

    public readonly Call By(ArrayView keys, scoped ReadOnlySpan<int> axes, long groups = 1)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(groups);
        return keys.Rank == 1
            ? (axes.IsEmpty ? Over([0]) : Over(axes)) with { Grouping = keys, Groups = groups }
            : throw new ArgumentException("The keys must be a vector.", nameof(keys));
    }

    /// <summary>With as many groups as that many results have room for.</summary>
    public readonly Call Filling(long length) =>
        ResultCount() == 0 ? this : this with { Groups = length / (ResultCount() / Groups) };

    public readonly Call Filling(scoped ReadOnlySpan<Statistic> statistics) =>
        statistics.IsEmpty ? this : Filling(statistics[0].Buffer?.Length ?? statistics[0].Array?.LongLength ?? 0);

    public readonly Call Adding() => this with { AddsToResults = true };

    public readonly long ResultCount()
    {
        long count = HasKeys ? Groups : Grouping.IsPresent ? Grouping.GetLength(0) - 1 : 1;
        for (int d = 0; Axes is uint axes && d < _x.Rank; d++)
        {
            count = (axes >> d & 1) == 0 ? checked(count * _x.GetLength(d)) : count;
        }
        return count;
    }

    public readonly void CheckResultCount(long length)
    {
        if (length != ResultCount())
        {
            throw new ArgumentException($"There are {ResultCount()} results, but room for {length}.", "results");
        }
    }

    /// <summary>Validates a buffer for the results, and keeps it alive.</summary>
    public readonly Lease HoldResults(NativeBuffer results)
    {
        CheckResultCount(results.Length);
        Options.CheckStream(results.Device);
        return new Lease(results);
    }

    /// <summary>The device of queued work, which can't use managed memory.</summary>
    public readonly Device QueueDevice(ReadOnlySpan<Statistic> statistics)
    {
        Device device = Options.Device ?? _x.Owner?.Device ?? Device.Cpu;
        bool Usable(ArrayView view) => !view.IsPresent || view.Owner?.Device == device;
        bool usable = Usable(_x) && Usable(_y) && Usable(_mask) && Usable(Grouping);
        foreach (Statistic statistic in statistics)
        {
            usable &= statistic.Buffer?.Device == device;
        }
        return usable
            ? device
            : throw new ArgumentException("An awaited reduction needs device or pinned buffers, all of its device.");
    }

    /// <summary>Makes the call for one operation, and waits.</summary>
    public readonly void Run(Operation operation, nint results, ElementType type)
    {
        ResultBits bits;
        var only = new NativeStatistic(
            operation, type, results, Elements.WriteIfEmpty(Options.IfEmpty, operation, type, &bits));
        Run(new ReadOnlySpan<NativeStatistic>(in only));
    }

    /// <summary>Makes the call, and waits. An accumulator takes no statistics, and a whole operand one.</summary>
    public readonly void Run(scoped ReadOnlySpan<NativeStatistic> statistics)
    {
        Leases leases = default;
        try
        {
            Start(statistics, null, ref leases);
        }
        finally
        {
            leases.Release();
        }
    }

    /// <summary>With a workspace, only queues the work. Returns the stream. The caller releases the leases.</summary>
    public readonly nint Start(
        scoped ReadOnlySpan<NativeStatistic> statistics, Workspace? workspace, scoped ref Leases leases)
    {
        foreach (NativeBuffer? buffer in (ReadOnlySpan<NativeBuffer?>)[_x.Owner, _y.Owner, _mask.Owner, Grouping.Owner])
        {
            Options.CheckStream(buffer?.Device);
        }
        fixed (byte* xStart = &_x.Start, yStart = &_y.Start, maskStart = &_mask.Start, groupingStart = &Grouping.Start)
        fixed (double* scalars = Options.Scalars.Span)
        fixed (NativeStatistic* first = statistics)
        {
            // Of a managed address and a buffer's, one is always 0.
            NativeArray x = _x.At((nint)xStart | leases.Hold(0, _x.Owner));
            NativeArray y = _y.At((nint)yStart | leases.Hold(1, _y.Owner));
            NativeArray mask = _mask.At((nint)maskStart | leases.Hold(2, _mask.Owner));
            NativeArray grouping = Grouping.At((nint)groupingStart | leases.Hold(3, Grouping.Owner));
            NativePlacement placement = Options.Placement?.Layout ?? default;
            NativeOptions options = Options.ToNative(leases.Hold(4, Options.Stream));
            options.Map = leases.Hold(5, Options.Map);
            options.Flags |= AddsToResults ? AddToResults : 0;
            options.Scalars = scalars;
            options.ScalarCount = Options.Scalars.Length;
            options.Placement = Options.Placement is null ? null : &placement;
            options.Mask = _mask.IsPresent ? &mask : null;
            if (Accumulator == 0 && (Axes is not null || Grouping.IsPresent))
            {
                CheckOverlaps(statistics, [x, y, mask, grouping]);
            }
            NativeArray* second = _y.IsPresent ? &y : null;
            Native.Check(Accumulator != 0
                ? Add(&x, second, &grouping, &options)
                : HasKeys ? ReduceByKey(first, statistics.Length, &x, second, &grouping, workspace, &options)
                : Reduce(first, statistics.Length, &x, second, &grouping, workspace?.Handle ?? 0, &options));
            return options.Stream;
        }
    }

    /// <summary>The library doesn't check that results lie apart from the operands and from each other.</summary>
    private readonly void CheckOverlaps(
        scoped ReadOnlySpan<NativeStatistic> statistics, scoped ReadOnlySpan<NativeArray> operands)
    {
        long count = ResultCount();
        for (int i = 0; count > 0 && i < statistics.Length; i++)
        {
            (Int128 Start, Int128 End) results = AddressesOf(statistics[i], count);
            foreach (ref readonly NativeArray operand in operands)
            {
                if (Overlap(results, AddressesOf(operand)))
                {
                    throw new ArgumentException("The results overlap an operand.", "results");
                }
            }
            foreach (NativeStatistic earlier in statistics[..i])
            {
                if (Overlap(results, AddressesOf(earlier, count)))
                {
                    throw new ArgumentException("The results of two statistics overlap.", nameof(statistics));
                }
            }
        }
    }

    private static bool Overlap((Int128 Start, Int128 End) a, (Int128 Start, Int128 End) b) =>
        a.Start < b.End && b.Start < a.End;

    private static (Int128 Start, Int128 End) AddressesOf(NativeStatistic statistic, long count) =>
        (statistic.Results, statistic.Results + (Int128)count * Elements.Bytes(statistic.ResultType));

    private static (Int128 Start, Int128 End) AddressesOf(in NativeArray array)
    {
        if (array.Type == 0 || ((ReadOnlySpan<long>)array.Shape)[..array.Rank].Contains(0))
        {
            return default;
        }
        (Int128 first, Int128 last) = ArrayView.Reach(array);
        int size = Elements.Bytes(array.Type);
        return (array.Data + first * size, array.Data + (last + 1) * size);
    }

    private readonly Status Add(NativeArray* x, NativeArray* y, NativeArray* grouping, NativeOptions* options) =>
        HasKeys ? Native.wf_accumulator_add_by_key(Accumulator, x, y, Axes ?? 0, grouping, options)
        : Axes is uint axes ? Native.wf_accumulator_add_axes(Accumulator, x, y, axes, options)
        : Grouping.IsPresent ? Native.wf_accumulator_add_segments(Accumulator, x, y, grouping, options)
        : Native.wf_accumulator_add_arrays(Accumulator, x, y, 1, options);

    private readonly Status ReduceByKey(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, NativeArray* keys, Workspace? workspace,
        NativeOptions* options)
    {
        uint axes = Axes ?? 0;
        if (workspace is null)
        {
            return Native.wf_reduce_by_key_many(statistics, count, x, y, axes, keys, Groups, options);
        }
        options->Device = workspace.Device.Handle;
        Native.Check(Native.wf_scratch_by_key(
            statistics, count, x, y, axes, keys, Groups, options, out long least, out long best));
        (options->Scratch, options->ScratchBytes) = workspace.AllocateScratch(least, best);
        return Native.wf_reduce_by_key_many_async(
            statistics, count, x, y, axes, keys, Groups, workspace.Handle, options);
    }

    private readonly Status Reduce(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, NativeArray* offsets, nint workspace,
        NativeOptions* options)
    {
        if (Axes is uint axes)
        {
            return workspace == 0
                ? Native.wf_reduce_axes_many(statistics, count, x, y, axes, options)
                : Native.wf_reduce_axes_many_async(statistics, count, x, y, axes, workspace, options);
        }
        if (Grouping.IsPresent)
        {
            return workspace == 0
                ? Native.wf_reduce_segments_many(statistics, count, x, y, offsets, options)
                : Native.wf_reduce_segments_many_async(statistics, count, x, y, offsets, workspace, options);
        }
        NativeStatistic only = *statistics;
        options->IfEmpty = only.IfEmpty;
        return workspace == 0
            ? Native.wf_reduce(only.Op, x, y, only.Results, only.ResultType, options)
            : Native.wf_reduce_async(only.Op, x, y, only.Results, only.ResultType, workspace, options);
    }
}
