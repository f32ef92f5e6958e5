using Warpfold.Interop;

namespace Warpfold;

/// <summary>
/// Exact reductions, with the same bits on every device. An operand is an array, a span, a buffer or a view. A mask
/// has the shape of x, and only elements where it is nonzero are used. Any thread may call these methods.
/// </summary>
public static unsafe partial class Reduce
{
    /// <summary>
    /// Any reduction, rounded straight to <typeparamref name="TResult"/>: a floating type or, for an integer result,
    /// an integer type, Int128 or BigInteger. <c>y</c> is for a dot product or a map that uses it.
    /// </summary>
    public static TResult Compute<TResult>(
        Operation operation, ArrayView x, ReduceOptions options = default, ArrayView mask = default,
        ArrayView y = default)
        where TResult : struct
    {
        byte* result = stackalloc byte[Elements.WidestBytes];
        new Call(x, y, mask, options).Run(operation, (nint)result, Elements.ResultType<TResult>());
        return Elements.Read<TResult>(result);
    }

    /// <summary>
    /// The exact sum, rounded once. For a float, call <see cref="Compute"/>: a cast would round a second time.
    /// </summary>
    public static double Sum(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.Sum, x, options, mask);

    /// <summary>The number of elements that the mask and the options leave in.</summary>
    public static long Count(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<long>(Operation.Count, x, options, mask);

    /// <summary>The exact mean, rounded once.</summary>
    public static double Mean(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.Mean, x, options, mask);

    /// <summary>The exact variance, rounded once; see <see cref="ReduceOptions.Ddof"/>.</summary>
    public static double Variance(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.Variance, x, options, mask);

    /// <summary>The exact standard deviation, rounded once.</summary>
    public static double StandardDeviation(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.StandardDeviation, x, options, mask);

    /// <summary>The exact sum of the squares, rounded once.</summary>
    public static double SumOfSquares(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact Euclidean norm, rounded once.</summary>
    public static double Norm2(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.Norm2, x, options, mask);

    /// <summary>The row-major index of the first least element.</summary>
    public static long ArgMin(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<long>(Operation.ArgMin, x, options, mask);

    /// <summary>The row-major index of the first greatest element.</summary>
    public static long ArgMax(ArrayView x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<long>(Operation.ArgMax, x, options, mask);

    /// <summary>The exact dot product of two operands of one shape and any types, rounded once.</summary>
    public static double Dot(ArrayView x, ArrayView y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<double>(Operation.Dot, x, options, mask, y);

    /// <summary>Reduces over a set of axes. The results are in row-major order over the other axes.</summary>
    public static TResult[] Axes<TResult>(
        Operation operation, ArrayView x, ReadOnlySpan<int> axes, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default)
        where TResult : struct => ToArray<TResult>(new Call(x, y, mask, options).Over(axes), operation);

    /// <summary>Reduces over a set of axes, into a span with one element for each result.</summary>
    public static void Axes<TResult>(
        Operation operation, ArrayView x, ReadOnlySpan<int> axes, Span<TResult> results,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged => Into(new Call(x, y, mask, options).Over(axes), operation, results);

    /// <summary>Reduces over a set of axes, into a buffer with one element for each result.</summary>
    public static void Axes<TResult>(
        Operation operation, ArrayView x, ReadOnlySpan<int> axes, NativeBuffer<TResult> results,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged => Into(new Call(x, y, mask, options).Over(axes), operation, results);

    /// <summary>Result i is of the elements from offsets[i] up to, but not including, offsets[i + 1].</summary>
    public static TResult[] Segments<TResult>(
        Operation operation, ArrayView x, ArrayView offsets, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default)
        where TResult : struct => ToArray<TResult>(new Call(x, y, mask, options).Between(offsets), operation);

    /// <summary>Reduces segments into a span that is one shorter than the offsets.</summary>
    public static void Segments<TResult>(
        Operation operation, ArrayView x, ArrayView offsets, Span<TResult> results, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged => Into(new Call(x, y, mask, options).Between(offsets), operation, results);

    /// <summary>Reduces segments into a buffer that is one shorter than the offsets.</summary>
    public static void Segments<TResult>(
        Operation operation, ArrayView x, ArrayView offsets, NativeBuffer<TResult> results,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged => Into(new Call(x, y, mask, options).Between(offsets), operation, results);

    /// <summary>
    /// Gives several statistics of each group over the axes, from one reading of the data. Each is what a call for it
    /// alone gives. Dot goes with none but Count.
    /// </summary>
    public static void Axes(
        ReadOnlySpan<Statistic> statistics, ArrayView x, ReadOnlySpan<int> axes, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default) => Into(new Call(x, y, mask, options).Over(axes), statistics);

    /// <summary>Gives several statistics of each segment, from one reading of the data.</summary>
    public static void Segments(
        ReadOnlySpan<Statistic> statistics, ArrayView x, ArrayView offsets, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default) =>
        Into(new Call(x, y, mask, options).Between(offsets), statistics);

    /// <summary>
    /// Queues <see cref="Compute"/> on the device of its operands, which must be device or pinned buffers. Cancelling
    /// ends the wait, not the work. What the work uses stays alive until it ends, even if it is disposed of.
    /// </summary>
    public static Task<TResult> ComputeAsync<TResult>(
        Operation operation, ArrayView x, ReduceOptions options = default, ArrayView mask = default,
        ArrayView y = default, CancellationToken cancellationToken = default)
        where TResult : struct
    {
        var call = new Call(x, y, mask, options);
        ElementType type = Elements.ResultType<TResult>();
        Device device = call.QueueDevice([]);
        if (cancellationToken.IsCancellationRequested)
        {
            return Task.FromCanceled<TResult>(cancellationToken);
        }
        var work = new QueuedReduction(device);
        work.Start(call, operation, type);
        return work.Completion(static result => Elements.Read<TResult>((byte*)result), cancellationToken);
    }

    /// <summary>The exact sum of a buffer, rounded once, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<double> SumAsync(
        ArrayView x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<double>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>Queues a reduction over axes, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task AxesAsync<TResult>(
        Operation operation, ArrayView x, ReadOnlySpan<int> axes, NativeBuffer<TResult> results,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default,
        CancellationToken cancellationToken = default)
        where TResult : unmanaged =>
        AxesAsync([new Statistic(operation, results)], x, axes, options, mask, y, cancellationToken);

    /// <summary>Queues a reduction of segments, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task SegmentsAsync<TResult>(
        Operation operation, ArrayView x, ArrayView offsets, NativeBuffer<TResult> results,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default,
        CancellationToken cancellationToken = default)
        where TResult : unmanaged =>
        SegmentsAsync([new Statistic(operation, results)], x, offsets, options, mask, y, cancellationToken);

    /// <summary>Queues several statistics over axes, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task AxesAsync(
        ReadOnlySpan<Statistic> statistics, ArrayView x, ReadOnlySpan<int> axes, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default, CancellationToken cancellationToken = default) =>
        Queue(new Call(x, y, mask, options).Over(axes), statistics, cancellationToken);

    /// <summary>Queues several statistics of segments, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task SegmentsAsync(
        ReadOnlySpan<Statistic> statistics, ArrayView x, ArrayView offsets, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default, CancellationToken cancellationToken = default) =>
        Queue(new Call(x, y, mask, options).Between(offsets), statistics, cancellationToken);

    private static TResult[] ToArray<TResult>(Call call, Operation operation)
        where TResult : struct
    {
        var results = ResultArray.Create<TResult>(call.ResultCount());
        fixed (byte* start = &results.Start)
        {
            call.Run(operation, (nint)start, results.Type);
        }
        return (TResult[])results.Finish();
    }

    private static void Into<TResult>(Call call, Operation operation, Span<TResult> results)
        where TResult : unmanaged
    {
        call.CheckResultCount(results.Length);
        fixed (TResult* start = results)
        {
            call.Run(operation, (nint)start, Elements.ResultType<TResult>());
        }
    }

    private static void Into<TResult>(Call call, Operation operation, NativeBuffer<TResult> results)
        where TResult : unmanaged
    {
        ArgumentNullException.ThrowIfNull(results);
        using Lease memory = call.HoldResults(results);
        call.Run(operation, memory.Value, Elements.ResultType<TResult>());
    }

    private static void Into(Call call, ReadOnlySpan<Statistic> statistics)
    {
        using var destinations = new Destinations(statistics, call);
        call.Run(destinations.Statistics);
        destinations.Finish();
    }

    private static Task Queue(Call call, ReadOnlySpan<Statistic> statistics, CancellationToken cancellationToken)
    {
        Device device = call.QueueDevice(statistics);
        if (cancellationToken.IsCancellationRequested)
        {
            return Task.FromCanceled(cancellationToken);
        }
        var work = new QueuedReduction(device);
        work.Start(call, statistics);
        return work.Completion(static _ => true, cancellationToken);
    }
}
