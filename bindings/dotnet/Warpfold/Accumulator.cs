using System.Globalization;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Warpfold.Interop;

namespace Warpfold;

/// <summary>
/// The exact state of reductions whose data comes in pieces, of any types and on any devices. Threads may share it,
/// but their calls take turns: for speed, give each thread its own and merge them.
/// </summary>
public sealed unsafe class Accumulator : NativeResource
{
    private const int DigitsBytes = 1024;
    private static long _made;

    private readonly object _gate = new();
    private readonly long _lockOrder = Interlocked.Increment(ref _made);
    private readonly long _outputs;
    private readonly Device? _home;

    /// <summary>One on the host. Count is always kept, and Dot goes with no other operation.</summary>
    public Accumulator(params Operation[] operations)
        : this(operations, [])
    {
    }

    /// <summary>
    /// One with a state for each element of a shape. With an empty shape, it lives on any GPU that the options name.
    /// </summary>
    public Accumulator(
        IEnumerable<Operation> operations, ReadOnlySpan<long> shape = default, ReduceOptions options = default)
        : this(Create(operations, shape, options), options.Device)
    {
    }

    private Accumulator(nint handle, Device? device)
        : base(new Handle(handle, Native.wf_accumulator_destroy))
    {
        long* extents = stackalloc long[ArrayView.MaxRank];
        Shape = Array.AsReadOnly(new Span<long>(extents, Native.wf_accumulator_shape(handle, extents)).ToArray());
        _home = Shape.Count == 0 ? device : null;
        _outputs = Shape.Aggregate(1L, (count, extent) => count * extent);
        Operations = Array.AsReadOnly(OperationsIn(Native.wf_accumulator_operations(handle)));
    }

    /// <summary>Every operation from Sum to ArgMax, but for Dot.</summary>
    public static Operation[] Statistics => OperationsIn(Native.KeepStats);

    /// <summary>The operations that it keeps.</summary>
    public IReadOnlyList<Operation> Operations { get; }

    /// <summary>The extents of its output; empty for a single result.</summary>
    public IReadOnlyList<long> Shape { get; }

    /// <summary>Whether everything added has had an integer type and no map.</summary>
    public bool IsInteger
    {
        get
        {
            using var turn = new Turn(this, default);
            return Native.wf_accumulator_is_integer(turn.State) != 0;
        }
    }

    /// <summary>Makes an accumulator from what <see cref="Save"/> gave, on any machine.</summary>
    public static Accumulator Load(ReadOnlySpan<byte> bytes, ReduceOptions options = default)
    {
        using var stream = new Lease(options.Stream);
        NativeOptions native = options.ToNative(stream.Value);
        byte none = 0;
        fixed (byte* start = bytes)
        {
            Native.Check(
                Native.wf_accumulator_load(bytes.IsEmpty ? &none : start, bytes.Length, &native, out nint handle));
            return new Accumulator(handle, options.Device);
        }
    }

    /// <summary>Adds elements. <c>y</c> is for a dot product or a map that uses it.</summary>
    public void Add(ArrayView x, ReduceOptions options = default, ArrayView mask = default, ArrayView y = default) =>
        Add(new Call(x, y, mask, options));

    /// <summary>Adds each group over the axes to its output. The other axes have the accumulator's shape.</summary>
    public void AddAxes(
        ArrayView x, ReadOnlySpan<int> axes, ReduceOptions options = default, ArrayView mask = default,
        ArrayView y = default) => Add(new Call(x, y, mask, options).Over(axes));

    /// <summary>Adds each segment to its output.</summary>
    public void AddSegments(
        ArrayView x, ArrayView offsets, ReduceOptions options = default, ArrayView mask = default,
        ArrayView y = default) => Add(new Call(x, y, mask, options).Between(offsets));

    /// <summary>
    /// Adds each element to the output of its key. The accumulator has the shape of the results of
    /// <c>Reduce.ByKey</c>, which gives the number of groups.
    /// </summary>
    public void AddByKey(
        ArrayView x, ArrayView keys, ReadOnlySpan<int> axes = default, ReduceOptions options = default,
        ArrayView mask = default, ArrayView y = default) => Add(new Call(x, y, mask, options).By(keys, axes));

    /// <summary>Adds all that another holds. Its indices go on from these, unless they had placements.</summary>
    public void Merge(Accumulator other, ReduceOptions options = default) =>
        Combine(other, options, &Native.wf_accumulator_merge);

    /// <summary>As <see cref="Merge"/>, but the other's indices always go on from these.</summary>
    public void Append(Accumulator other, ReduceOptions options = default) =>
        Combine(other, options, &Native.wf_accumulator_append);

    /// <summary>Takes out elements that were added before. It must keep no minimum or maximum.</summary>
    public void Subtract(Accumulator other, ReduceOptions options = default) =>
        Combine(other, options, &Native.wf_accumulator_subtract);

    /// <summary>Empties it.</summary>
    public void Reset(ReduceOptions options = default)
    {
        using var turn = new Turn(this, options);
        NativeOptions native = turn.Options;
        Native.Check(Native.wf_accumulator_reset(turn.State, &native));
    }

    /// <summary>The value so far, rounded once to a type as by <see cref="Reduce.Compute"/>.</summary>
    public TResult Result<TResult>(Operation operation, ReduceOptions options = default)
        where TResult : struct
    {
        using var turn = new Turn(this, options);
        if (Shape.Count > 0)
        {
            throw new InvalidOperationException("An accumulator with a shape has many results: call Results.");
        }
        NativeOptions native = turn.Options;
        byte* result = stackalloc byte[DigitsBytes];
        if (typeof(TResult) == typeof(BigInteger))
        {
            // A loaded state of decimal numbers can pass 256 bits. Digits can't stand for IfEmpty, which comes below.
            Status status = Native.wf_accumulator_result_digits(turn.State, operation, result, DigitsBytes, &native);
            if (status != Status.Empty)
            {
                Native.Check(status);
                var whole = BigInteger.Parse(Native.Text((nint)result), CultureInfo.InvariantCulture);
                return Unsafe.As<BigInteger, TResult>(ref whole);
            }
        }
        ElementType type = Elements.ResultType<TResult>();
        ResultBits bits;
        native.IfEmpty = Elements.WriteIfEmpty(options.IfEmpty, operation, type, &bits);
        Native.Check(Native.wf_accumulator_result(turn.State, operation, (nint)result, type, &native));
        return Elements.Read<TResult>(result);
    }

    /// <summary>The value so far of each output, in row-major order.</summary>
    public TResult[] Results<TResult>(Operation operation, ReduceOptions options = default)
        where TResult : struct
    {
        using var turn = new Turn(this, options);
        NativeOptions native = turn.Options;
        var results = ResultArray.Create<TResult>(_outputs);
        ResultBits bits;
        native.IfEmpty = Elements.WriteIfEmpty(options.IfEmpty, operation, results.Type, &bits);
        fixed (byte* start = &results.Start)
        {
            Native.Check(Native.wf_accumulator_result(turn.State, operation, (nint)start, results.Type, &native));
        }
        return (TResult[])results.Finish();
    }

    /// <summary>The whole state, in a portable format.</summary>
    public byte[] Save(ReduceOptions options = default)
    {
        using var turn = new Turn(this, options);
        NativeOptions native = turn.Options;
        Native.Check(Native.wf_accumulator_save(turn.State, null, 0, out long size, &native));
        var bytes = new byte[size];
        fixed (byte* start = bytes)
        {
            Native.Check(Native.wf_accumulator_save(turn.State, start, size, out _, &native));
        }
        return bytes;
    }

    /// <summary>The state as words that an integer all-reduce can add. It must keep no minimum or maximum.</summary>
    public long[] ExportWords(ReduceOptions options = default)
    {
        using var turn = new Turn(this, options);
        NativeOptions native = turn.Options;
        var words = new long[Native.wf_accumulator_word_count(turn.State)];
        // Unlike a plain `fixed`, this gives an address even for no words.
        fixed (long* start = &MemoryMarshal.GetArrayDataReference(words))
        {
            Native.Check(Native.wf_accumulator_export(turn.State, start, words.Length, &native));
        }
        return words;
    }

    /// <summary>Replaces the state with exported words, or with their sums.</summary>
    public void ImportWords(ReadOnlySpan<long> words, ReduceOptions options = default)
    {
        using var turn = new Turn(this, options);
        NativeOptions native = turn.Options;
        fixed (long* start = words)
        {
            Native.Check(Native.wf_accumulator_import(turn.State, start, words.Length, &native));
        }
    }

    private static Operation[] OperationsIn(uint set) =>
        [.. Enumerable.Range(0, 32).Where(bit => (set >> bit & 1) != 0).Select(bit => (Operation)bit)];

    private static nint Create(IEnumerable<Operation> operations, ReadOnlySpan<long> shape, ReduceOptions options)
    {
        ArgumentNullException.ThrowIfNull(operations);
        uint kept = 0;
        foreach (Operation operation in operations)
        {
            kept |= Native.wf_op_name(operation) != 0
                ? 1u << (int)operation
                : throw new ArgumentOutOfRangeException(nameof(operations), $"{operation} is not an operation.");
        }
        if (kept == 0)
        {
            throw new ArgumentException("An accumulator keeps at least one operation.", nameof(operations));
        }
        foreach (long extent in shape)
        {
            ArgumentOutOfRangeException.ThrowIfNegative(extent, nameof(shape));
        }
        using var stream = new Lease(options.Stream);
        NativeOptions native = options.ToNative(stream.Value);
        fixed (long* extents = shape)
        {
            Native.Check(shape.IsEmpty
                ? Native.wf_accumulator_create(kept, &native, out nint handle)
                : Native.wf_accumulator_create_shaped(kept, shape.Length, extents, &native, out handle));
            return handle;
        }
    }

    private void Add(Call call)
    {
        using var turn = new Turn(this, call.Options);
        call.Accumulator = turn.State;
        call.Run([]);
    }

    private void Combine(
        Accumulator other, ReduceOptions options, delegate*<nint, nint, NativeOptions*, Status> combine)
    {
        ArgumentNullException.ThrowIfNull(other);
        // Taking the older one's lock first lets a.Merge(b) run beside b.Merge(a).
        lock (_lockOrder < other._lockOrder ? _gate : other._gate)
        {
            using Turn mine = new(this, options), theirs = new(other, options);
            NativeOptions native = mine.Options;
            Native.Check(combine(mine.State, theirs.State, &native));
        }
    }

    /// <summary>Holds the state for one thread, with the stream of its options.</summary>
    private readonly ref struct Turn
    {
        private readonly object _gate;
        private readonly Lease _state, _stream;

        public Turn(Accumulator accumulator, ReduceOptions options)
        {
            options.CheckStream(accumulator._home);
            _gate = accumulator._gate;
            Monitor.Enter(_gate);
            try
            {
                _state = new Lease(accumulator);
                _stream = new Lease(options.Stream);
                Options = options.ToNative(_stream.Value);
            }
            catch
            {
                Dispose();
                throw;
            }
        }

        public nint State => _state.Value;

        public NativeOptions Options { get; }

        public void Dispose()
        {
            _stream.Dispose();
            _state.Dispose();
            Monitor.Exit(_gate);
        }
    }
}
