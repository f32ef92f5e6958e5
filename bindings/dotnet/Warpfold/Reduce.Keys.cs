using Warpfold.Interop;

namespace Warpfold;

// Where the caller has the place for the results, its length says how many groups there are.
public static partial class Reduce
{
    /// <summary>
    /// Result g is of the elements whose key is g, from 0 to groups - 1. The keys are a vector of integers, with one
    /// for each position along the axes, in row-major order; by default that is axis 0. The results are in row-major
    /// order too, with the groups in place of the first of those axes.
    /// </summary>
    public static TResult[] ByKey<TResult>(
        Operation operation, ArrayView x, ArrayView keys, long groups, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : struct => ToArray<TResult>(new Call(x, y, mask, options).By(keys, axes, groups), operation);

    /// <summary>Reduces by key, into a span whose length gives the number of groups.</summary>
    public static void ByKey<TResult>(
        Operation operation, ArrayView x, ArrayView keys, Span<TResult> results, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged =>
        Into(new Call(x, y, mask, options).By(keys, axes).Filling(results.Length), operation, results);

    /// <summary>Reduces by key, into a buffer whose length gives the number of groups.</summary>
    public static void ByKey<TResult>(
        Operation operation, ArrayView x, ArrayView keys, NativeBuffer<TResult> results,
        ReadOnlySpan<int> axes = default, ReduceOptions options = default, ArrayView mask = default,
        ArrayView y = default)
        where TResult : unmanaged => ByKey([new Statistic(operation, results)], x, keys, axes, options, mask, y);

    /// <summary>Gives several statistics for each key, from one reading of the data.</summary>
    public static void ByKey(
        ReadOnlySpan<Statistic> statistics, ArrayView x, ArrayView keys, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default) =>
        Into(new Call(x, y, mask, options).By(keys, axes).Filling(statistics), statistics);

    /// <summary>
    /// Adds each element to the total of its key. Each total becomes the exact sum of its old value and its elements,
    /// rounded once. A key that is out of range leaves the totals as they were.
    /// </summary>
    public static void AddByKey<TResult>(
        Span<TResult> totals, ArrayView x, ArrayView keys, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged =>
        Into(new Call(x, y, mask, options).By(keys, axes).Filling(totals.Length).Adding(), Operation.Sum, totals);

    /// <summary>Adds each element to the total of its key, in a buffer.</summary>
    public static void AddByKey<TResult>(
        NativeBuffer<TResult> totals, ArrayView x, ArrayView keys, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default)
        where TResult : unmanaged
    {
        ReadOnlySpan<Statistic> sum = [new Statistic(Operation.Sum, totals)];
        Into(new Call(x, y, mask, options).By(keys, axes).Filling(sum).Adding(), sum);
    }

    /// <summary>Queues a reduction by key, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task ByKeyAsync<TResult>(
        Operation operation, ArrayView x, ArrayView keys, NativeBuffer<TResult> results,
        ReadOnlySpan<int> axes = default, ReduceOptions options = default, ArrayView mask = default,
        ArrayView y = default, CancellationToken cancellationToken = default)
        where TResult : unmanaged =>
        ByKeyAsync([new Statistic(operation, results)], x, keys, axes, options, mask, y, cancellationToken);

    /// <summary>Queues several statistics for each key, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task ByKeyAsync(
        ReadOnlySpan<Statistic> statistics, ArrayView x, ArrayView keys, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default,
        CancellationToken cancellationToken = default) =>
        Queue(new Call(x, y, mask, options).By(keys, axes).Filling(statistics), statistics, cancellationToken);

    /// <summary>Queues the adding of elements to totals, under the rules of <see cref="ComputeAsync"/>.</summary>
    public static Task AddByKeyAsync<TResult>(
        NativeBuffer<TResult> totals, ArrayView x, ArrayView keys, ReadOnlySpan<int> axes = default,
        ReduceOptions options = default, ArrayView mask = default, ArrayView y = default,
        CancellationToken cancellationToken = default)
        where TResult : unmanaged
    {
        ReadOnlySpan<Statistic> sum = [new Statistic(Operation.Sum, totals)];
        return Queue(new Call(x, y, mask, options).By(keys, axes).Filling(sum).Adding(), sum, cancellationToken);
    }
}
