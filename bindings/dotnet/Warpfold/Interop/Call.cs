namespace Warpfold.Interop;

/// <summary>A call that reads operands: it pins and leases them, and picks the library's function.</summary>
internal unsafe ref struct Call
{
    public uint? Axes;
    public ArrayView Offsets;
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
        ? this with { Offsets = offsets }
        : throw new ArgumentException("The offsets must be a vector, one longer than the results.", nameof(offsets));

    public readonly long ResultCount()
    {
        long count = Offsets.IsPresent ? Offsets.GetLength(0) - 1 : 1;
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
        bool usable = Usable(_x) && Usable(_y) && Usable(_mask) && Usable(Offsets);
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
            Start(statistics, 0, ref leases);
        }
        finally
        {
            leases.Release();
        }
    }

    /// <summary>With a workspace, only queues the work. Returns the stream. The caller releases the leases.</summary>
    public readonly nint Start(
        scoped ReadOnlySpan<NativeStatistic> statistics, nint workspace, scoped ref Leases leases)
    {
        foreach (NativeBuffer? buffer in (ReadOnlySpan<NativeBuffer?>)[_x.Owner, _y.Owner, _mask.Owner, Offsets.Owner])
        {
            Options.CheckStream(buffer?.Device);
        }
        fixed (byte* xStart = &_x.Start, yStart = &_y.Start, maskStart = &_mask.Start, offsetsStart = &Offsets.Start)
        fixed (double* scalars = Options.Scalars.Span)
        fixed (NativeStatistic* first = statistics)
        {
            // Of a managed address and a buffer's, one is always 0.
            NativeArray x = _x.At((nint)xStart | leases.Hold(0, _x.Owner));
            NativeArray y = _y.At((nint)yStart | leases.Hold(1, _y.Owner));
            NativeArray mask = _mask.At((nint)maskStart | leases.Hold(2, _mask.Owner));
            NativeArray offsets = Offsets.At((nint)offsetsStart | leases.Hold(3, Offsets.Owner));
            NativePlacement placement = Options.Placement?.Layout ?? default;
            NativeOptions options = Options.ToNative(leases.Hold(4, Options.Stream));
            options.Map = leases.Hold(5, Options.Map);
            options.Scalars = scalars;
            options.ScalarCount = Options.Scalars.Length;
            options.Placement = Options.Placement is null ? null : &placement;
            options.Mask = _mask.IsPresent ? &mask : null;
            if (Accumulator == 0 && (Axes is not null || Offsets.IsPresent))
            {
                CheckOverlaps(statistics, [x, y, mask, offsets]);
            }
            NativeArray* second = _y.IsPresent ? &y : null;
            Native.Check(Accumulator != 0
                ? Add(&x, second, &offsets, &options)
                : Reduce(first, statistics.Length, &x, second, &offsets, workspace, &options));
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

    private readonly Status Add(NativeArray* x, NativeArray* y, NativeArray* offsets, NativeOptions* options) =>
        Axes is uint axes ? Native.wf_accumulator_add_axes(Accumulator, x, y, axes, options)
        : Offsets.IsPresent ? Native.wf_accumulator_add_segments(Accumulator, x, y, offsets, options)
        : Native.wf_accumulator_add_arrays(Accumulator, x, y, 1, options);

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
        if (Offsets.IsPresent)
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
