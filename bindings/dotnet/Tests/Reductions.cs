using System.Numerics;
using System.Runtime.InteropServices;

namespace Warpfold.Tests;

internal static class Reductions
{
    /// <summary>Runs a check on a span, and on a buffer where the device has them.</summary>
    private delegate void ViewCheck<T>(ArrayView<T> x, ReduceOptions options) where T : unmanaged;

    private static void Everywhere<T>(Device device, T[] values, ViewCheck<T> check) where T : unmanaged
    {
        check(new ReadOnlySpan<T>(values), new() { Device = device });
        if (device != Device.Cpu)
        {
            using var buffer = device.Upload(values);
            check(buffer, default);
        }
    }

    private static void Integers<T>(Device device) where T : unmanaged, IBinaryInteger<T>
    {
        T[] values = Reference.Integers<T>(3001, seed: 1);
        BigInteger[] wide = [.. values.Select(BigInteger.CreateChecked)];
        Everywhere(device, values, (x, options) =>
        {
            var squares = Reference.Total(wide.Select(each => each * each));
            Check.Equal((Int128)Reference.Total(wide), Reduce.Compute<Int128>(Operation.Sum, x, options));
            Check.Equal(squares, Reduce.Compute<BigInteger>(Operation.SumOfSquares, x, options));
            Check.Equal(squares, Reduce.Compute<BigInteger>(Operation.Dot, x, options, y: x));
            Check.Equal(values.Min(), Reduce.Min(x, options));
            Check.Equal(Array.IndexOf(values, values.Max()), Reduce.ArgMax(x, options));
        });
    }

    private static void Floats<T>(Device device, Func<double, T> convert) where T : unmanaged =>
        Everywhere(device, new double[] { 4, 2, 4, 4, 9, 5, 5, 7 }.Select(convert).ToArray(), (x, options) =>
        {
            Check.Equal(convert(40), Reduce.Compute<T>(Operation.Sum, x, options));
            Check.Equal(8, Reduce.Count(x, options));
            Check.Equal(5, Reduce.Mean(x, options));
            Check.Equal(32.0 / 7, Reduce.Variance(x, options with { Ddof = 1 }));
            Check.Equal(2, Reduce.StandardDeviation(x, options));
            Check.Equal(232, Reduce.SumOfSquares(x, options));
            Check.Equal(Math.Sqrt(232), Reduce.Norm2(x, options));
            Check.Equal(232, Reduce.Dot(x, x, options));
            Check.Equal((convert(2), convert(9)), (Reduce.Min(x, options), Reduce.Max(x, options)));
            Check.Equal((1L, 4L), (Reduce.ArgMin(x, options), Reduce.ArgMax(x, options)));
        });

    [Test]
    private static void IntegerTypes(Device device)
    {
        Integers<sbyte>(device);
        Integers<short>(device);
        Integers<int>(device);
        Integers<long>(device);
        Integers<byte>(device);
        Integers<ushort>(device);
        Integers<uint>(device);
        Integers<ulong>(device);
    }

    [Test]
    private static void FloatingTypes(Device device)
    {
        Floats(device, value => (Half)value);
        Floats(device, value => (BFloat16)value);
        Check.Equal(1.5f, BFloat16.FromBits(0x3fc0));
        Floats(device, value => (float)value);
        Floats(device, value => value);
    }

    [Test]
    private static void WideExponents(Device device)
    {
        double[] values = Reference.Doubles(5003, 300, seed: 2), others = Reference.Doubles(5003, 30, seed: 3);
        Everywhere(device, values, (x, options) =>
        {
            Check.Equal(Reference.Sum(values), Reduce.Sum(x, options));
            Check.Equal(Reference.Mean(values), Reduce.Mean(x, options));
            Check.Equal(Reference.Variance(values, 0), Reduce.Variance(x, options));
            Check.Equal(Reference.Dot(values, values), Reduce.SumOfSquares(x, options));
        });
        Check.Equal(Reference.Dot(values, others), Reduce.Dot(values, others, new() { Device = device }));
    }

    [DllImport("warpfold", EntryPoint = "wf_sum")]
    private static extern Status SumInC(
        double[] data, long count, ElementType type, out float result, ElementType resultType, nint options);

    [Test]
    private static void SameBitsAsC(Device device)
    {
        double[] values = Reference.Doubles(300_007, 60, seed: 5);
        Check.Equal(Status.Ok, SumInC(values, values.Length, ElementType.Float64, out float c, ElementType.Float32, 0));
        Everywhere(device, values, (x, options) => Check.Equal(c, Reduce.Compute<float>(Operation.Sum, x, options)));
    }

    [Test]
    private static void EdgeCases(Device device)
    {
        var on = new ReduceOptions { Device = device };
        Check.Equal(1e308, Reduce.Sum(new[] { 1e308, 1e308, -1e308 }, on));
        Check.Equal(0.0, Reduce.Sum(ReadOnlySpan<double>.Empty, on));
        Check.Equal(-0.0, Reduce.Min(new[] { 0.0, -0.0 }, on));
        Check.Equal(0x7ff8000000000000, BitConverter.DoubleToInt64Bits(Reduce.Sum(new[] { 1, double.NaN }, on)));
        Check.Equal(1, Reduce.Sum(new[] { 1, double.NaN }, on with { SkipNaN = true }));
        long[] least = [long.MinValue, long.MinValue, long.MinValue, long.MinValue];
        Int128 sum = Reduce.Sum(least, on);
        BigInteger squares = Reduce.SumOfSquares(least.AsSpan(), on);
        Check.Equal(-(Int128.One << 65), sum);
        Check.Equal(BigInteger.One << 128, squares);
        Check.Equal(Status.Overflow,
            Check.Throws<WarpfoldException>(() => Reduce.Compute<long>(Operation.Sum, least, on)).Status);
        Check.Equal(Status.Empty, Check.Throws<WarpfoldException>(() => Reduce.Min(Array.Empty<int>(), on)).Status);
    }

    [Test]
    private static void AxesAndSegments(Device device) => Everywhere(device, new[] { 1, 2, 3, 4, 5, 6 }, (x, options) =>
    {
        Check.Sequence([5, 7, 9], Reduce.Axes<Int128>(Operation.Sum, x.Reshape([2, 3]), [0], options));
        Check.Sequence([14, 77], Reduce.Axes<BigInteger>(Operation.SumOfSquares, x.Reshape([2, 3]), [1], options));
        Check.Sequence([2.0, 5.0], Reduce.Axes<double>(Operation.Mean, x.Reshape([2, 3]).Transpose(), [0], options));
        Check.Sequence([3, 0, 18], Reduce.Segments<long>(Operation.Sum, x, new[] { 0, 2, 2, 6 }, options));
        Check.Equal(12, Reduce.Sum(x.Strided([3], [-2], 5), options));
        Check.Equal(7, Reduce.Max(new[, ,] { { { 2, 7 } } }.AsView(), options));
        Check.Equal(9, Reduce.Sum(x.Slice(1, 3), options));
        Check.Equal(84, Reduce.Sum(x.BroadcastTo([4, 6]), options));
    });

    [Test]
    private static void ABoolIsOneWhateverItsByte(Device device) => Everywhere(
        device, MemoryMarshal.Cast<byte, bool>(new byte[] { 0, 1, 2, 255 }).ToArray(), (x, options) =>
        {
            Check.Equal(3, Reduce.Compute<long>(Operation.Sum, x, options));
            Check.Equal(1, Reduce.ArgMax(x, options));
            Check.Throws<NotSupportedException>(() => Reduce.Max(new[] { true }), "Boolean");
        });

    [Test]
    private static void EmptyGroupsTakeTheCallersValue(Device device)
    {
        int[] x = [4, 2, 7], offsets = [0, 2, 2, 3], none = [];
        ReduceOptions With(ValueType? value) => new() { Device = device, IfEmpty = value };
        T[] Least<T>(ValueType? value) where T : struct => Reduce.Segments<T>(Operation.Min, x, offsets, With(value));
        Check.Equal(Status.Empty, Check.Throws<WarpfoldException>(() => Least<int>(null)).Status);
        Check.Sequence([2, int.MaxValue, 7], Least<int>(int.MaxValue));
        Check.Sequence([2, float.NaN, 7], Least<float>(double.NaN));
        Check.Sequence([2, -0.0, 7], Least<double>(-0.0f));
        Check.Sequence([2, Int128.MinValue, 7], Least<Int128>(Int128.MinValue));
        Check.Sequence([2, -1, 7], Least<BigInteger>(-1));
        Check.Sequence([2, -BigInteger.Pow(3, 99), 7], Least<BigInteger>(-BigInteger.Pow(3, 99)));
        Check.Sequence([1, -1, 0], Reduce.Segments<long>(Operation.ArgMin, x, offsets, With(-1)));
        Check.Equal((9, -1L), (Reduce.Max(none, With(9)), Reduce.ArgMax(none, With(-1))));

        // The other operations have a value of their own, so they don't even convert it.
        Check.Sequence([2, 0, 1], Reduce.Segments<long>(Operation.Count, x, offsets, With(double.NaN)));
        Check.Equal(double.NaN, Reduce.Mean(none, With(5)));
        foreach (ValueType unfit in new ValueType[] { -1, 256, double.NaN, 1m, Int128.One, BigInteger.One })
        {
            Check.Throws<ArgumentException>(() => Least<byte>(unfit), "IfEmpty");
        }
        Check.Throws<ArgumentException>(() => Least<BigInteger>(BigInteger.One << 255), "IfEmpty");

        using Accumulator groups = new([Operation.Max], [3]), whole = new([Operation.Max], [], With(null));
        groups.AddSegments(x, offsets, With(null));
        Check.Sequence([4, -5, 7], groups.Results<int>(Operation.Max, With(-5)));
        Check.Equal(-5, whole.Result<double>(Operation.Max, With(-5)));
        Check.Equal(-5, whole.Result<BigInteger>(Operation.Max, With(-5)));
        Check.Throws<WarpfoldException>(() => whole.Result<BigInteger>(Operation.Max), "no elements");
    }

    [Test]
    private static void SeveralStatisticsAreThoseOfSeparateCalls(Device device) => Everywhere(
        device, Reference.Doubles(6 * 50, 40, seed: 7), (x, options) =>
        {
            ArrayView<double> table = x.Reshape([2, 50, 3]);
            foreach (Operation[] chunk in Tables.Operations.Where(each => !Tables.TakesY(each)).Chunk(16))
            {
                double[][,] results = [.. chunk.Select(_ => new double[2, 3])];
                Reduce.Axes([.. chunk.Zip(results, (each, into) => new Statistic(each, into))], table, [1], options);
                for (int i = 0; i < chunk.Length; i++)
                {
                    Check.Sequence(Reduce.Axes<double>(chunk[i], table, [1], options), results[i].Cast<double>());
                }
            }
        });

    [Test]
    private static void EachStatisticHasItsOwnTypeAndEmptyValue(Device device)
    {
        long[] x = [long.MinValue, long.MinValue, 9, 3, 5], counts = new long[3], peaks = new long[3];
        int[] offsets = [0, 2, 2, 5];
        var squares = new BigInteger[3];
        var least = new float[3];
        var on = new ReduceOptions { Device = device, IfEmpty = double.NaN };
        Reduce.Segments(
            [
                new(Operation.Count, counts),
                new(Operation.SumOfSquares, squares),
                new(Operation.Min, least),
                new(Operation.ArgMax, peaks) { IfEmpty = -1 },
            ],
            x, offsets, on, mask: new[] { true, true, false, true, true });
        Check.Sequence([2, 0, 2], counts);
        Check.Sequence([BigInteger.One << 127, 0, 34], squares);
        Check.Sequence([long.MinValue, float.NaN, 3], least);
        Check.Sequence([0, -1, 2], peaks);

        void Refused<T>(string words, params Statistic[] statistics) where T : Exception =>
            Check.Throws<T>(() => Reduce.Segments(statistics, x, offsets, on), words);
        Refused<ArgumentException>("at least one");
        Refused<ArgumentException>("no place", [default]);
        Refused<ArgumentException>("3 results", new(Operation.Count, counts), new(Operation.Mean, new double[2]));
        Refused<ArgumentException>("overlap", new(Operation.Count, squares), new(Operation.Sum, squares));
        Refused<ArgumentException>("IfEmpty", new Statistic(Operation.ArgMax, peaks));
        Refused<WarpfoldException>(
            "17", [.. Enumerable.Range(0, 17).Select(_ => new Statistic(Operation.Count, new long[3]))]);
        Check.Throws<ArgumentException>(
            () => Reduce.Axes([new(Operation.Count, counts), new(Operation.Sum, peaks)], peaks, []), "an operand");
        Check.Throws<NotSupportedException>(() => _ = new Statistic(Operation.Sum, new decimal[3]), "Decimal");
    }

    [Test]
    private static void Masks(Device device)
    {
        bool[] mask = [false, true, true, false];
        var on = new ReduceOptions { Device = device };
        Check.Equal(5, Reduce.Sum(new[] { double.NaN, 3, 2, 1 }, on, mask));
        Check.Equal(2, Reduce.ArgMin(new[] { 0, 3, 2, 1 }, on, mask));
    }

    [Test]
    private static void Maps(Device device)
    {
        using var map = new Map("abs(x - y) * p0");
        var options = new ReduceOptions { Device = device, Map = map, Scalars = new[] { 0.5 } };
        Check.Equal((true, 1, "abs(x - y) * p0"), (map.UsesY, map.ScalarCount, $"{map}"));
        Check.Equal(3.5, Reduce.Compute<double>(Operation.Sum, new[] { 1.0, 7 }, options, y: new[] { 4.0, 3 }));
    }

    [Test]
    private static void Accumulators(Device device)
    {
        double[] values = Reference.Doubles(2000, 100, seed: 4);
        var on = new ReduceOptions { Device = device };
        using Accumulator first = new(Accumulator.Statistics, [], on), second = new(Accumulator.Statistics);
        first.Add(values.AsSpan(..700), on);
        second.Add(values.AsSpan(700..));
        first.Merge(second);
        using var loaded = Accumulator.Load(first.Save());
        Check.Equal(Reference.Variance(values, 1), loaded.Result<double>(Operation.Variance, new() { Ddof = 1 }));
        Check.Equal(Array.IndexOf(values, values.Max()), first.Result<long>(Operation.ArgMax));
        second.Reset();
        second.Add(values);
        Check.Sequence(second.Save(), first.Save());
        Check.Equal(Status.Format, Check.Throws<WarpfoldException>(() => Accumulator.Load(first.Save()[..^1])).Status);

        using Accumulator columns = new([Operation.Sum], [2]), copy = new([Operation.Sum], [2]);
        columns.AddAxes(new[,] { { 1, 2 }, { 3, 4 } }, [0], on);
        copy.ImportWords(columns.ExportWords());
        columns.AddAxes(new[,] { { 10, 20 } }, [0], on);
        Check.Sequence([14, 26], columns.Results<long>(Operation.Sum));
        columns.Subtract(copy);
        Check.Sequence([10, 20], columns.Results<long>(Operation.Sum));

        using var placed = new Accumulator(new List<Operation> { Operation.ArgMax });
        var placement = new Placement(100, 10);
        Check.Sequence([100, 10], [placement.Origin, .. placement.Strides]);
        placed.Add(new[] { 1, 9, 2 }, on with { Placement = placement });
        Check.Equal(110, placed.Result<long>(Operation.ArgMax));
    }

    [Test]
    private static void SmallCallsAllocateNothing(Device device)
    {
        double[] values = [1, 2, 3];
        using var buffer = device == Device.Cpu ? null : device.Upload(values);
        using var into = device == Device.Cpu ? null : device.Allocate<double>(1);
        var options = new ReduceOptions { IfEmpty = -1 };
        int[] axes = [0]; // Until the JIT optimises it, a span's literal allocates.
        double Groups()
        {
            Span<double> least = stackalloc double[1];
            Reduce.Axes(Operation.Min, values, axes, least, options);
            if (into is not null)
            {
                Reduce.Axes(Operation.Min, values, axes, into, options);
            }
            return least[0] - 1;
        }
        double Calls() => Groups() + Reduce.Sum(values.AsSpan(), new() { Device = device }) + Reduce.Max(values)
            + (double)Reduce.Sum((ReadOnlySpan<int>)stackalloc[] { 4, 5 })
            + (buffer is null ? Reduce.Mean(values) : Reduce.Mean(buffer));
        Calls();
        long before = GC.GetAllocatedBytesForCurrentThread();
        double total = Calls() + Calls();
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Check.Equal((0L, 40.0), (allocated, total));
    }
}
