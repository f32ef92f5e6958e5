using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Warpfold.Interop;

/// <summary>A native object, which is released once it is disposed of and no call uses it.</summary>
internal sealed class Handle : SafeHandle
{
    private readonly Action<nint>? _release;

    public Handle(nint value, Action<nint>? release)
        : base(-1, ownsHandle: true)
    {
        _release = release;
        SetHandle(value);
    }

    // Zero is valid: it is an empty buffer, or the default stream.
    public override bool IsInvalid => handle == -1;

    /// <summary>Another library's handle, whose owner must outlive it.</summary>
    public static Handle Borrow(nint value, object? owner)
    {
        if (owner is not SafeHandle counted)
        {
            return new Handle(value, _ => GC.KeepAlive(owner));
        }
        bool added = false;
        counted.DangerousAddRef(ref added);
        return new Handle(value, _ => counted.DangerousRelease());
    }

    protected override bool ReleaseHandle()
    {
        _release?.Invoke(handle);
        return true;
    }
}

/// <summary>Keeps a resource, or none, alive for a scope.</summary>
internal readonly struct Lease(NativeResource? resource) : IDisposable
{
    private readonly Handle? _handle = resource?.Acquire();

    public nint Value => _handle?.DangerousGetHandle() ?? 0;

    public void Dispose() => _handle?.DangerousRelease();
}

/// <summary>The leases of one reduction: x, y, mask, offsets, stream and map.</summary>
[InlineArray(6)]
internal struct Leases
{
    private Lease _first;

    public nint Hold(int index, NativeResource? resource)
    {
        this[index] = new Lease(resource);
        return this[index].Value;
    }

    public readonly void Release()
    {
        foreach (Lease lease in this)
        {
            lease.Dispose();
        }
    }
}
