using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Warpfold.Interop;

namespace Warpfold;

/// <summary>
/// An operand of any element type. Arrays of any rank, spans, buffers and <see cref="ArrayView{T}"/> convert to it
/// without a copy. The default value stands for no operand.
/// </summary>
public readonly ref struct ArrayView
{
    /// <summary>The most dimensions that a view can have.</summary>
    public const int MaxRank = 8;

    // The memory starts at Start if it is managed, and otherwise at Owner's pointer. The view's first element is
    // _offset elements into it, and every element is among the first _capacity.
    internal readonly ref byte Start;
    internal readonly NativeBuffer? Owner;
    internal readonly NativeArray Layout;
    private readonly long _offset, _capacity;

    private ArrayView(ref byte start, NativeBuffer? owner, long capacity, ElementType type)
    {
        Start = ref start;
        Owner = owner;
        _capacity = capacity;
        Layout.Type = type;
        Layout.Rank = 1;
        Layout.Shape[0] = capacity;
        Layout.Strides[0] = 1;
    }

    private ArrayView(ArrayView source, NativeArray layout, long offset)
    {
        this = source;
        Layout = layout;
        _offset = offset;
    }

    /// <summary>The type of the elements.</summary>
    public ElementType Type => Layout.Type;

    /// <summary>The number of dimensions.</summary>
    public int Rank => Layout.Rank;

    internal bool IsPresent => Layout.Type != 0;

    /// <summary>Views an array of any rank.</summary>
    public static implicit operator ArrayView(Array values)
    {
        ArgumentNullException.ThrowIfNull(values);
        return Of(values, Elements.Of(values.GetType().GetElementType()!));
    }

    /// <summary>Views a buffer.</summary>
    public static implicit operator ArrayView(NativeBuffer buffer)
    {
        ArgumentNullException.ThrowIfNull(buffer);
        return new ArrayView(ref Unsafe.NullRef<byte>(), buffer, buffer.Length, buffer.ElementType);
    }

    // C# has no generic conversions, so each type of span has its own.

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<sbyte> values) => Of<sbyte>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<sbyte> values) => Of<sbyte>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<short> values) => Of<short>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<short> values) => Of<short>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<int> values) => Of<int>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<int> values) => Of<int>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<long> values) => Of<long>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<long> values) => Of<long>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<byte> values) => Of<byte>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<byte> values) => Of<byte>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<ushort> values) => Of<ushort>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<ushort> values) => Of<ushort>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<uint> values) => Of<uint>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<uint> values) => Of<uint>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<ulong> values) => Of<ulong>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<ulong> values) => Of<ulong>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<Half> values) => Of<Half>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<Half> values) => Of<Half>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<BFloat16> values) => Of<BFloat16>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<BFloat16> values) => Of<BFloat16>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<float> values) => Of<float>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<float> values) => Of<float>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<double> values) => Of<double>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<double> values) => Of<double>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(Span<bool> values) => Of<bool>(values);

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView(ReadOnlySpan<bool> values) => Of<bool>(values);

    /// <summary>The extent of a dimension.</summary>
    public long GetLength(int axis)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(axis);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(axis, Rank);
        return Layout.Shape[axis];
    }

    internal static ArrayView Of<T>(ReadOnlySpan<T> values) =>
        new(ref Unsafe.As<T, byte>(ref MemoryMarshal.GetReference(values)), null, values.Length, Elements.Of<T>());

    internal static ArrayView Of(Array values, ElementType type)
    {
        ArgumentNullException.ThrowIfNull(values);
        var flat = new ArrayView(ref MemoryMarshal.GetArrayDataReference(values), null, values.LongLength, type);
        if (values.Rank == 1)
        {
            return flat;
        }
        Span<long> shape = stackalloc long[values.Rank];
        for (int d = 0; d < shape.Length; d++)
        {
            shape[d] = values.GetLength(d);
        }
        return flat.Reshape(shape);
    }

    internal ArrayView Reshape(scoped ReadOnlySpan<long> shape)
    {
        NativeArray layout = RowMajor(shape, out long count);
        long length = ConsecutiveLength();
        return count == length
            ? new ArrayView(this, layout, _offset)
            : throw new ArgumentException($"The shape has {count} elements, but the view has {length}.", nameof(shape));
    }

    internal ArrayView Strided(scoped ReadOnlySpan<long> shape, scoped ReadOnlySpan<long> strides, long offset)
    {
        NativeArray layout = RowMajor(shape, out long count);
        ArgumentOutOfRangeException.ThrowIfNotEqual(strides.Length, shape.Length);
        strides.CopyTo(layout.Strides);
        long length = ConsecutiveLength();
        ArgumentOutOfRangeException.ThrowIfNegative(offset);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(offset, length);
        if (count > 0)
        {
            (Int128 first, Int128 last) = Reach(layout);
            if (offset + first < 0 || offset + last >= length)
            {
                throw new ArgumentException(
                    $"The view reaches from element {offset + first} to {offset + last}, but there are {length}.");
            }
        }
        return new ArrayView(this, layout, _offset + offset);
    }

    internal unsafe ArrayView BroadcastTo(scoped ReadOnlySpan<long> shape)
    {
        NativeArray layout = Layout, like = RowMajor(shape, out _);
        Native.Check(Native.wf_broadcast(&layout, &like));
        return new ArrayView(this, layout, _offset);
    }

    internal ArrayView Transpose()
    {
        NativeArray layout = Layout;
        ((Span<long>)layout.Shape)[..Rank].Reverse();
        ((Span<long>)layout.Strides)[..Rank].Reverse();
        return new ArrayView(this, layout, _offset);
    }

    /// <summary>The library's view, given the address of the memory.</summary>
    internal NativeArray At(nint address) =>
        Layout with { Data = address + (nint)(_offset * Elements.Bytes(Type)) };

    /// <summary>The lowest and highest elements of a view that has some, counted from its first.</summary>
    internal static (Int128 First, Int128 Last) Reach(in NativeArray layout)
    {
        // The extents' product is below 2^63, as is each stride, so these sums are below 2^126.
        Int128 first = 0, last = 0;
        for (int d = 0; d < layout.Rank; d++)
        {
            Int128 step = (Int128)(layout.Shape[d] - 1) * layout.Strides[d];
            first += Int128.Min(step, 0);
            last += Int128.Max(step, 0);
        }
        return (first, last);
    }

    private NativeArray RowMajor(scoped ReadOnlySpan<long> shape, out long count)
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThan(shape.Length, MaxRank);
        var layout = new NativeArray { Type = Type, Rank = shape.Length };
        count = 1;
        for (int d = shape.Length - 1; d >= 0; d--)
        {
            long extent = shape[d];
            ArgumentOutOfRangeException.ThrowIfNegative(extent, nameof(shape));
            layout.Shape[d] = extent;
            layout.Strides[d] = count;
            count = extent == 0 || count <= long.MaxValue / extent
                ? count * extent
                : throw new ArgumentOutOfRangeException(nameof(shape), "The shape has too many elements.");
        }
        return layout;
    }

    private long ConsecutiveLength()
    {
        long count = 1;
        bool consecutive = true;
        for (int d = Rank - 1; d >= 0; d--)
        {
            consecutive &= Layout.Shape[d] == 1 || Layout.Strides[d] == count;
            count *= Layout.Shape[d];
        }
        return count == 0 || (consecutive && count <= _capacity - _offset)
            ? count
            : throw new InvalidOperationException("The view's elements are not consecutive and in row-major order.");
    }
}

/// <summary>A shape and strides over an array, a span or a buffer, checked to lie within it.</summary>
public readonly ref struct ArrayView<T>
    where T : unmanaged
{
    private readonly ArrayView _view;

    private ArrayView(ArrayView view) => _view = view;

    /// <inheritdoc cref="ArrayView.Rank"/>
    public int Rank => _view.Rank;

    /// <summary>Views an array.</summary>
    public static implicit operator ArrayView<T>(T[] values) => new(ArrayView.Of(values, Elements.Of<T>()));

    /// <summary>Views a matrix.</summary>
    public static implicit operator ArrayView<T>(T[,] values) => new(ArrayView.Of(values, Elements.Of<T>()));

    /// <summary>Views an array of three dimensions.</summary>
    public static implicit operator ArrayView<T>(T[,,] values) => new(ArrayView.Of(values, Elements.Of<T>()));

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView<T>(Span<T> values) => new(ArrayView.Of<T>(values));

    /// <summary>Views a span.</summary>
    public static implicit operator ArrayView<T>(ReadOnlySpan<T> values) => new(ArrayView.Of(values));

    /// <summary>Views a buffer.</summary>
    public static implicit operator ArrayView<T>(NativeBuffer<T> buffer) => new((NativeBuffer)buffer);

    /// <summary>The same view, as an operand of any type.</summary>
    public static implicit operator ArrayView(ArrayView<T> view) => view._view;

    /// <inheritdoc cref="ArrayView.GetLength"/>
    public long GetLength(int axis) => _view.GetLength(axis);

    /// <summary>The same consecutive elements, in a row-major shape.</summary>
    public ArrayView<T> Reshape(scoped ReadOnlySpan<long> shape) => new(_view.Reshape(shape));

    /// <summary>
    /// A view whose element (i, j, ...) is number offset + i * strides[0] + j * strides[1] + ... of these consecutive
    /// elements. Strides may be negative or 0.
    /// </summary>
    public ArrayView<T> Strided(scoped ReadOnlySpan<long> shape, scoped ReadOnlySpan<long> strides, long offset = 0) =>
        new(_view.Strided(shape, strides, offset));

    /// <summary>A stretch of these consecutive elements.</summary>
    public ArrayView<T> Slice(long start, long length) => Strided([length], [1], start);

    /// <summary>Repeats the elements to fill a shape, by NumPy's rules.</summary>
    public ArrayView<T> BroadcastTo(scoped ReadOnlySpan<long> shape) => new(_view.BroadcastTo(shape));

    /// <summary>Reverses the order of the axes.</summary>
    public ArrayView<T> Transpose() => new(_view.Transpose());
}

/// <summary>Makes views, to give them shapes.</summary>
public static class ArrayViewExtensions
{
    /// <summary>Views an array.</summary>
    public static ArrayView<T> AsView<T>(this T[] values)
        where T : unmanaged => values;

    /// <summary>Views a matrix.</summary>
    public static ArrayView<T> AsView<T>(this T[,] values)
        where T : unmanaged => values;

    /// <summary>Views an array of three dimensions.</summary>
    public static ArrayView<T> AsView<T>(this T[,,] values)
        where T : unmanaged => values;

    /// <summary>Views a span.</summary>
    public static ArrayView<T> AsView<T>(this Span<T> values)
        where T : unmanaged => values;

    /// <summary>Views a span.</summary>
    public static ArrayView<T> AsView<T>(this ReadOnlySpan<T> values)
        where T : unmanaged => values;

    /// <summary>Views a buffer.</summary>
    public static ArrayView<T> AsView<T>(this NativeBuffer<T> buffer)
        where T : unmanaged => buffer;
}
