namespace Warpfold;

/// <summary>A reduction. Its result is the exact value, rounded once.</summary>
public enum Operation
{
    /// <summary>The sum.</summary>
    Sum = 1,
    /// <summary>The number of elements used.</summary>
    Count = 2,
    /// <summary>The arithmetic mean.</summary>
    Mean = 3,
    /// <summary>The squared deviations from the mean, over count - ddof.</summary>
    Variance = 4,
    /// <summary>The square root of the exact variance.</summary>
    StandardDeviation = 5,
    /// <summary>The sum of the squares.</summary>
    SumOfSquares = 6,
    /// <summary>The Euclidean norm.</summary>
    Norm2 = 7,
    /// <summary>The sum of the products of x and y.</summary>
    Dot = 8,
    /// <summary>The least element; -0 is below +0.</summary>
    Min = 9,
    /// <summary>The greatest element.</summary>
    Max = 10,
    /// <summary>The row-major index of the first least element.</summary>
    ArgMin = 11,
    /// <summary>The row-major index of the first greatest element.</summary>
    ArgMax = 12,
}

/// <summary>The type of an element or a result.</summary>
public enum ElementType
{
    /// <summary><see cref="sbyte"/>.</summary>
    Int8 = 1,
    /// <summary><see cref="short"/>.</summary>
    Int16 = 2,
    /// <summary><see cref="int"/>.</summary>
    Int32 = 3,
    /// <summary><see cref="long"/>.</summary>
    Int64 = 4,
    /// <summary><see cref="byte"/>.</summary>
    UInt8 = 5,
    /// <summary><see cref="ushort"/>.</summary>
    UInt16 = 6,
    /// <summary><see cref="uint"/>.</summary>
    UInt32 = 7,
    /// <summary><see cref="ulong"/>.</summary>
    UInt64 = 8,
    /// <summary><see cref="Half"/>.</summary>
    Float16 = 9,
    /// <summary><see cref="Warpfold.BFloat16"/>.</summary>
    BFloat16 = 10,
    /// <summary><see cref="float"/>.</summary>
    Float32 = 11,
    /// <summary><see cref="double"/>.</summary>
    Float64 = 12,
    /// <summary><see cref="System.Int128"/>, for results only.</summary>
    Int128 = 13,
    /// <summary>For results only, which come as <see cref="System.Numerics.BigInteger"/>.</summary>
    Int256 = 14,
    /// <summary><see cref="bool"/>, for elements and masks only. It counts as 0 or 1.</summary>
    Boolean = 15,
}

/// <summary>What a device is.</summary>
public enum DeviceKind
{
    /// <summary>The processor.</summary>
    Cpu = 1,
    /// <summary>An NVIDIA GPU.</summary>
    Cuda = 2,
    /// <summary>An emulated GPU.</summary>
    Emulator = 3,
}

/// <summary>The kind of a failure. A later release may add more.</summary>
public enum Status
{
    /// <summary>No failure.</summary>
    Ok = 0,
    /// <summary>The call itself is wrong.</summary>
    Argument = 1,
    /// <summary>The host or the device is out of memory.</summary>
    Memory = 2,
    /// <summary>There is no such device, driver or compiler.</summary>
    Unavailable = 3,
    /// <summary>A driver call failed; the device stays usable.</summary>
    Device = 4,
    /// <summary>CUDA's context is damaged: the process must restart to use it.</summary>
    DeviceLost = 5,
    /// <summary>An integer result does not fit the type asked for.</summary>
    Overflow = 6,
    /// <summary>The operating system refused something.</summary>
    System = 7,
    /// <summary>A source doesn't compile: the message has the compiler's log.</summary>
    Compile = 8,
    /// <summary>The minimum or maximum of no elements.</summary>
    Empty = 9,
    /// <summary>A saved state is cut short, damaged or from a newer release.</summary>
    Format = 10,
}
