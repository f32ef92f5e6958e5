using System.Runtime.InteropServices;
using Warpfold.Interop;

namespace Warpfold;

/// <summary>The extents of a grid or a block.</summary>
public readonly record struct Dim3(int X, int Y = 1, int Z = 1)
{
    /// <summary>Extents in x alone.</summary>
    public static implicit operator Dim3(int x) => new(x);
}

/// <summary>A launch's grid and block, its bytes of <c>extern __shared__</c> memory and its stream.</summary>
public readonly record struct LaunchOptions(Dim3 Grid, Dim3 Block, int SharedBytes = 0, DeviceStream? Stream = null);

/// <summary>
/// A __global__ function, usable until its module is disposed of. Threads may share it. A kernel is native code:
/// nothing checks the number or types of its arguments, or the addresses that it uses.
/// </summary>
public sealed unsafe class Kernel
{
    private readonly KernelModule _module;
    private readonly nint _handle;

    internal Kernel(KernelModule module, nint handle) => (_module, _handle) = (module, handle);

    /// <summary>Queues the kernel on the default stream. A fault shows in the next call that waits.</summary>
    public void Launch(Dim3 grid, Dim3 block, params KernelArgument[] arguments) =>
        Launch(new LaunchOptions(grid, block), arguments);

    /// <summary>Queues the kernel. A fault shows in the next call that waits.</summary>
    public void Launch(LaunchOptions options, params KernelArgument[] arguments) =>
        _ = LaunchAsync(options, arguments);

    /// <summary>Queues the kernel, and ends when it does. Its module, stream and buffers outlive it.</summary>
    public Task LaunchAsync(LaunchOptions options, params KernelArgument[] arguments)
    {
        ArgumentNullException.ThrowIfNull(arguments);
        ArgumentOutOfRangeException.ThrowIfNegative(options.SharedBytes);
        CheckExtents(options.Grid, nameof(options.Grid));
        CheckExtents(options.Block, nameof(options.Block));
        foreach (KernelArgument argument in arguments)
        {
            _module.Device.CheckOwns(argument.Buffer?.Device, nameof(arguments));
        }
        NativeResource?[] resources = [.. arguments.Select(argument => argument.Buffer), _module];
        return Completions.Queue(
            _module.Device, options.Stream, resources, (stream, held) => Start(options, stream, arguments, held),
            CancellationToken.None);
    }

    private static void CheckExtents(Dim3 extents, string name)
    {
        // The library reads 0 in y or z as 1, which would run threads that nobody asked for.
        if (extents.X < 1 || extents.Y < 1 || extents.Z < 1)
        {
            throw new ArgumentOutOfRangeException(name, extents, "Each extent must be at least 1.");
        }
    }

    private void Start(LaunchOptions options, nint stream, KernelArgument[] arguments, Lease[] held)
    {
        // Each value starts on a boundary of its own, as aligned as any CUDA vector type needs.
        const int Alignment = 16;
        byte[][] values = [.. arguments.Select((each, i) => each.Bytes ?? BitConverter.GetBytes((long)held[i].Value))];
        var pointers = new nint[values.Length + 1];
        fixed (byte* storage = new byte[values.Sum(value => value.Length + Alignment) + 1])
        fixed (nint* list = pointers)
        {
            nint next = (nint)storage;
            for (int i = 0; i < values.Length; i++)
            {
                list[i] = (next + Alignment - 1) & -Alignment;
                values[i].CopyTo(new Span<byte>((void*)list[i], values[i].Length));
                next = list[i] + values[i].Length;
            }
            var launch = new NativeLaunch
            {
                Size = sizeof(NativeLaunch),
                SharedBytes = options.SharedBytes,
                Grid = options.Grid,
                Block = options.Block,
                Stream = stream,
            };
            Native.Check(Native.wf_kernel_launch(_handle, &launch, list));
        }
    }
}

/// <summary>A value or a buffer to pass to a kernel. Its type must be exactly that of the parameter.</summary>
public readonly struct KernelArgument
{
    private KernelArgument(byte[]? bytes, NativeBuffer? buffer) => (Bytes, Buffer) = (bytes, buffer);

    internal byte[]? Bytes { get; }

    internal NativeBuffer? Buffer { get; }

    /// <summary>Passes a buffer's address.</summary>
    public static implicit operator KernelArgument(NativeBuffer buffer) =>
        new(null, buffer ?? throw new ArgumentNullException(nameof(buffer)));

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(bool value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(sbyte value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(byte value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(short value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(ushort value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(int value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(uint value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(long value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(ulong value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(nint value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(Half value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(BFloat16 value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(float value) => From(value);

    /// <summary>Passes a value.</summary>
    public static implicit operator KernelArgument(double value) => From(value);

    /// <summary>Passes any value, such as a struct with the layout of the kernel's.</summary>
    public static KernelArgument From<T>(T value)
        where T : unmanaged => new(MemoryMarshal.AsBytes(new ReadOnlySpan<T>(in value)).ToArray(), null);
}
