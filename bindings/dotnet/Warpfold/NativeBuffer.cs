using Warpfold.Interop;

namespace Warpfold;

/// <summary>
/// Memory that a device can address. Threads may share it; as with an array, they must order their writes.
/// </summary>
public abstract class NativeBuffer : NativeResource
{
    private protected NativeBuffer(Device device, Handle handle, long length)
        : base(handle) => (Device, Length) = (device, length);

    /// <summary>The device that it belongs to.</summary>
    public Device Device { get; }

    /// <summary>The number of elements.</summary>
    public long Length { get; }

    /// <summary>Its address, for other libraries. It is valid until this is disposed of or collected.</summary>
    public nint Pointer
    {
        get
        {
            using var memory = new Lease(this);
            return memory.Value;
        }
    }

    internal abstract ElementType ElementType { get; }

    internal abstract ElementType ResultType { get; }
}

/// <inheritdoc/>
public abstract unsafe class NativeBuffer<T> : NativeBuffer
    where T : unmanaged
{
    private protected NativeBuffer(Device device, Handle handle, long length)
        : base(device, handle, length)
    {
    }

    internal override ElementType ElementType => Elements.Of<T>();

    internal override ElementType ResultType => Elements.ResultType<T>();

    /// <summary>Copies values in, from element <c>offset</c> on, after the stream's work, and waits.</summary>
    public void CopyFrom(ReadOnlySpan<T> source, long offset = 0, DeviceStream? stream = null) =>
        Copy(Direction.ToDevice, source, offset, stream);

    /// <summary>Fills a span, from element <c>offset</c> on, after the stream's work, and waits.</summary>
    public void CopyTo(Span<T> destination, long offset = 0, DeviceStream? stream = null) =>
        Copy(Direction.FromDevice, destination, offset, stream);

    /// <summary>Copies all the elements out, after the stream's work.</summary>
    public T[] ToArray(DeviceStream? stream = null)
    {
        ThrowIfDisposed();
        var values = new T[Length];
        CopyTo(values, 0, stream);
        return values;
    }

    private protected static long Bytes(long length)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(length);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(length, long.MaxValue / sizeof(T));
        return length * sizeof(T);
    }

    private protected void CheckRange(long offset, long count)
    {
        if (offset < 0 || count < 0 || count > Length - offset)
        {
            throw new ArgumentOutOfRangeException(
                nameof(offset), $"{count} elements from {offset} on don't fit in a buffer of {Length}.");
        }
    }

    private protected abstract void Transfer(Direction direction, nint to, nint from, long bytes, nint stream);

    private void Copy(Direction direction, ReadOnlySpan<T> span, long offset, DeviceStream? stream)
    {
        using Lease memory = new(this), queue = Device.Use(stream);
        CheckRange(offset, span.Length);
        fixed (T* host = span)
        {
            nint mine = memory.Value + (nint)Bytes(offset);
            (nint to, nint from) = direction == Direction.ToDevice ? (mine, (nint)host) : ((nint)host, mine);
            Transfer(direction, to, from, Bytes(span.Length), queue.Value);
        }
    }
}
