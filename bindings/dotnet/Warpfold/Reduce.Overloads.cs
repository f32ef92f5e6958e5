using System.Numerics;

namespace Warpfold;

// The overloads that give a result the type which suits the elements. C# infers no type argument through a conversion,
// so Min and Max have one for each container, and the sums of integers one for each type of element.
public static partial class Reduce
{
    /// <summary>The least element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Min<T>(T[] x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Min, (ArrayView<T>)x, options, mask);

    /// <summary>The least element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Min<T>(Span<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Min, (ArrayView<T>)x, options, mask);

    /// <summary>The least element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Min<T>(ReadOnlySpan<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Min, (ArrayView<T>)x, options, mask);

    /// <summary>The least element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Min<T>(NativeBuffer<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Min, (ArrayView<T>)x, options, mask);

    /// <summary>The least element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Min<T>(ArrayView<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Min, x, options, mask);

    /// <summary>The greatest element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Max<T>(T[] x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Max, (ArrayView<T>)x, options, mask);

    /// <summary>The greatest element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Max<T>(Span<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Max, (ArrayView<T>)x, options, mask);

    /// <summary>The greatest element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Max<T>(ReadOnlySpan<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Max, (ArrayView<T>)x, options, mask);

    /// <summary>The greatest element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Max<T>(NativeBuffer<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Max, (ArrayView<T>)x, options, mask);

    /// <summary>The greatest element. No elements is <see cref="Status.Empty"/>.</summary>
    public static T Max<T>(ArrayView<T> x, ReduceOptions options = default, ArrayView mask = default)
        where T : unmanaged => Compute<T>(Operation.Max, x, options, mask);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<sbyte> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<sbyte> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<sbyte> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<sbyte> x, ArrayView<sbyte> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<short> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<short> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<short> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<short> x, ArrayView<short> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<int> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<int> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<int> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<int> x, ArrayView<int> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<long> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<long> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<long> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<long> x, ArrayView<long> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<byte> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<byte> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<byte> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<byte> x, ArrayView<byte> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<ushort> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<ushort> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<ushort> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<ushort> x, ArrayView<ushort> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<uint> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<uint> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<uint> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<uint> x, ArrayView<uint> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);

    /// <summary>The exact sum.</summary>
    public static Int128 Sum(ArrayView<ulong> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<Int128>(Operation.Sum, x, options, mask);

    /// <summary>The exact sum of a buffer, as <see cref="ComputeAsync"/> gives it.</summary>
    public static Task<Int128> SumAsync(
        ArrayView<ulong> x, ReduceOptions options = default, ArrayView mask = default,
        CancellationToken cancellationToken = default) =>
        ComputeAsync<Int128>(Operation.Sum, x, options, mask, default, cancellationToken);

    /// <summary>The exact sum of the squares.</summary>
    public static BigInteger SumOfSquares(
        ArrayView<ulong> x, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.SumOfSquares, x, options, mask);

    /// <summary>The exact dot product.</summary>
    public static BigInteger Dot(
        ArrayView<ulong> x, ArrayView<ulong> y, ReduceOptions options = default, ArrayView mask = default) =>
        Compute<BigInteger>(Operation.Dot, x, options, mask, y);
}
