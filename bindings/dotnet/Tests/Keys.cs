using System.Numerics;

namespace Warpfold.Tests;

internal static class Keys
{
    private static int[] Shuffled(int count, int groups)
    {
        int[] keys = [.. Enumerable.Range(0, count).Select(i => i % groups)];
        new Random(3).Shuffle(keys);
        return keys;
    }

    [Test]
    private static void EachResultIsThatOfItsElements(Device device)
    {
        double[] x = Reference.Doubles(300, 40, seed: 5);
        int[] keys = Shuffled(x.Length, 7);
        foreach (Operation operation in Tables.Operations)
        {
            ArrayView y = Tables.TakesY(operation) ? x : default(ArrayView);
            double[] found = Reduce.ByKey<double>(operation, x, keys, 7, options: new() { Device = device }, y: y);
            for (int g = 0; g < 7; g++)
            {
                bool[] mask = [.. keys.Select(key => key == g)];
                Check.Equal(Reduce.Compute<double>(operation, x, mask: mask, y: y), found[g]);
            }
        }
    }

    [Test]
    private static void KeysLieAlongAxes(Device device)
    {
        ArrayView<int> x = new[] { 1, 2, 3, 4, 5, 6 }.AsView().Reshape([3, 2]);
        var options = new ReduceOptions { Device = device };
        byte[] rows = [1, 0, 1], all = [0, 0, 0, 0, 1, 1];
        Check.Sequence([3, 4, 6, 8], Reduce.ByKey<BigInteger>(Operation.Sum, x, rows, 2, options: options));
        Check.Sequence([3, 6, 4, 8], Reduce.ByKey<long>(Operation.Sum, x.Transpose(), rows, 2, [1], options));
        Check.Sequence([10, 11, 0], Reduce.ByKey<long>(Operation.Sum, x, all, 3, [0, 1], options));

        long[,] counts = new long[3, 2];
        int[] peaks = new int[6];
        Reduce.ByKey([new(Operation.Count, counts), new(Operation.Max, peaks) { IfEmpty = -1 }], x, rows, [], options);
        Check.Sequence([1, 1, 2, 2, 0, 0], counts.Cast<long>());
        Check.Sequence([3, 4, 5, 6, -1, -1], peaks);
        Reduce.ByKey(Operation.Sum, x, rows, peaks.AsSpan(), options: options);
        Check.Sequence([3, 4, 6, 8, 0, 0], peaks);
    }

    [Test]
    private static void TotalsAreRoundedOnce(Device device)
    {
        float[] x = [1 << 24, 1, 1 << 24, 1], totals = [1e-30f, 0, 5];
        var options = new ReduceOptions { Device = device };
        Reduce.AddByKey(totals.AsSpan(), x, new[] { 0, 0, 1, 1 }, options: options);
        Check.Sequence([(1 << 24) + 2, 1 << 24, 5], totals);
        Check.Throws<WarpfoldException>(
            () => Reduce.AddByKey(totals.AsSpan(), x, new[] { 2, 2, 3, 2 }, options: options), "position 2 is 3");
        Check.Sequence([(1 << 24) + 2, 1 << 24, 5], totals);
    }

    [Test]
    private static void MistakesAreRefused()
    {
        int[] x = [1, 2, 3, 4], keys = [0, 1];
        Check.Throws<ArgumentException>(() => Reduce.ByKey<long>(Operation.Sum, x, default, 2), "vector");
        Check.Throws<ArgumentOutOfRangeException>(() => Reduce.ByKey<long>(Operation.Sum, x, x, -1));
        Check.Throws<WarpfoldException>(() => Reduce.ByKey<long>(Operation.Sum, x, keys, 2), "2 keys");
        Check.Throws<WarpfoldException>(() => Reduce.ByKey<long>(Operation.Sum, x, new float[4], 2), "integers");
        Check.Throws<ArgumentException>(
            () => Reduce.AddByKey(new long[5].AsSpan(), x.AsView().Reshape([2, 2]), keys), "room for 5");
        Check.Throws<ArgumentException>(() => Reduce.AddByKey(keys.AsSpan(), new int[2], keys), "overlap");
    }

    [Test]
    private static void AccumulatorsGiveTheSameBitsForAnySplit(Device device)
    {
        double[] x = Reference.Doubles(200, 40, seed: 6);
        int[] keys = Shuffled(x.Length, 5);
        using Accumulator first = new(Accumulator.Statistics, [5]), second = new(Accumulator.Statistics, [5]);
        first.AddByKey(x.AsSpan(0, 30), keys.AsSpan(0, 30));
        second.AddByKey(x.AsSpan(30), keys.AsSpan(30), options: new() { Device = device });
        using var loaded = Accumulator.Load(second.Save());
        first.Merge(loaded);
        foreach (Operation operation in Accumulator.Statistics)
        {
            Check.Sequence(Reduce.ByKey<double>(operation, x, keys, 5), first.Results<double>(operation));
        }
    }

    [Test(GpuOnly = true)]
    private static async Task BuffersCanBeAwaited(Device device)
    {
        // With so many groups, the call needs scratch.
        foreach (int groups in new[] { 3, 100_000 })
        {
            double[] values = Reference.Doubles(2 * groups, 20, seed: 8);
            int[] numbers = Shuffled(values.Length, groups);
            using DeviceBuffer<double> x = device.Upload(values), totals = device.Allocate<double>(groups);
            using DeviceBuffer<int> keys = device.Upload(numbers);
            await Reduce.ByKeyAsync(Operation.Max, x, keys, totals);
            await Reduce.AddByKeyAsync(totals, x, keys);
            double[] expected = Reduce.ByKey<double>(Operation.Max, values, numbers, groups);
            Reduce.AddByKey(expected.AsSpan(), values, numbers);
            Check.True(expected.SequenceEqual(totals.ToArray()));
        }
    }

    [Test(GpuOnly = true)]
    private static void AnAwaitedCallNamesABadKey(Device device)
    {
        using DeviceBuffer<int> x = device.Upload(new[] { 1, -7 }), totals = device.Upload(new[] { 5, 6 });
        Check.Throws<WarpfoldException>(
            () => Reduce.AddByKeyAsync(totals, x, x).GetAwaiter().GetResult(), "position 1 is -7");
        Reduce.AddByKey(totals, x, new[] { 1, 1 });
        Check.Sequence([5, 0], totals.ToArray());
        Reduce.ByKey(Operation.Count, x, new[] { 1, 1 }, totals);
        Check.Sequence([0, 2], totals.ToArray());
    }
}
