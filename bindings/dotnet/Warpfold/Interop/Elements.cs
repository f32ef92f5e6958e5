using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Warpfold.Interop;

/// <summary>The bytes of one result, of any type.</summary>
[InlineArray(Elements.WidestBytes)]
internal struct ResultBits
{
    private byte _first;
}

/// <summary>Relates .NET's types to the library's, whose table says which can be elements and which results.</summary>
internal static unsafe class Elements
{
    public const int WidestBytes = 32;

    private static readonly Dictionary<Type, ElementType> Types = new()
    {
        [typeof(sbyte)] = ElementType.Int8,
        [typeof(short)] = ElementType.Int16,
        [typeof(int)] = ElementType.Int32,
        [typeof(long)] = ElementType.Int64,
        [typeof(byte)] = ElementType.UInt8,
        [typeof(ushort)] = ElementType.UInt16,
        [typeof(uint)] = ElementType.UInt32,
        [typeof(ulong)] = ElementType.UInt64,
        [typeof(Half)] = ElementType.Float16,
        [typeof(BFloat16)] = ElementType.BFloat16,
        [typeof(float)] = ElementType.Float32,
        [typeof(double)] = ElementType.Float64,
        [typeof(bool)] = ElementType.Boolean,
        [typeof(Int128)] = ElementType.Int128,
        [typeof(BigInteger)] = ElementType.Int256,
    };

    private static NativeTypeInfo[]? _table;

    // Not read by a static initialiser, which would turn a missing library into a TypeInitializationException.
    private static NativeTypeInfo[] Table => _table ??= ReadTable();

    public static ElementType Of(Type type) => AsElement(Types.GetValueOrDefault(type), type);

    public static ElementType Of<T>() => AsElement(Cached<T>.Type, typeof(T));

    public static ElementType ResultType(Type type) => AsResult(Types.GetValueOrDefault(type), type);

    public static ElementType ResultType<T>() => AsResult(Cached<T>.Type, typeof(T));

    public static int Bytes(ElementType type) => Table[(int)type].Bytes;

    public static T Read<T>(byte* result)
    {
        if (typeof(T) != typeof(BigInteger))
        {
            return Unsafe.ReadUnaligned<T>(result);
        }
        var wide = new BigInteger(new ReadOnlySpan<byte>(result, WidestBytes));
        return Unsafe.As<BigInteger, T>(ref wide);
    }

    /// <summary>
    /// Converts a caller's value for empty groups to the result's type, in <c>bits</c>. Returns <c>bits</c>, or null if
    /// there is no value or the operation needs none.
    /// </summary>
    public static void* WriteIfEmpty(ValueType? value, Operation operation, ElementType type, ResultBits* bits)
    {
        if (value is null || Native.Describe(operation).Result is not (ResultKind.Element or ResultKind.Index))
        {
            return null;
        }
        ElementType given = Types.GetValueOrDefault(value.GetType());
        if (given != type && Table[(int)given].IsElement == 0)
        {
            throw new ArgumentException($"IfEmpty is a {value.GetType()}, but the result's type is {type}.");
        }
        if (value is BigInteger whole)
        {
            ((Span<byte>)(*bits)).Fill(whole.Sign < 0 ? byte.MaxValue : byte.MinValue);
            return whole.TryWriteBytes(*bits, out _) ? bits : throw Unfit(value, type);
        }
        var pin = GCHandle.Alloc(value, GCHandleType.Pinned);
        try
        {
            var element = new NativeArray { Data = pin.AddrOfPinnedObject(), Type = given };
            if (given == type)
            {
                NativeMemory.Copy((void*)element.Data, bits, (nuint)Bytes(type));
                return bits;
            }
            // The maximum of one element is that element, converted as any result is.
            return Native.wf_reduce(Operation.Max, &element, null, (nint)bits, type, null) == Status.Ok
                ? bits
                : throw Unfit(value, type);
        }
        finally
        {
            pin.Free();
        }
    }

    private static ArgumentException Unfit(ValueType value, ElementType type) =>
        new($"IfEmpty is the {value.GetType()} {value}, which a result of type {type} can't hold.");

    private static ElementType AsElement(ElementType found, Type type) => Table[(int)found].IsElement != 0
        ? found
        : throw new NotSupportedException($"Elements of type {type} can't be reduced.");

    private static ElementType AsResult(ElementType found, Type type) => Table[(int)found].IsResult != 0
        ? found
        : throw new NotSupportedException($"A result can't have the type {type}.");

    /// <summary>By the type's number. Row 0 is all zeros, for a .NET type that the library lacks.</summary>
    private static NativeTypeInfo[] ReadTable()
    {
        List<NativeTypeInfo> rows = [default];
        while (Native.wf_type_name((ElementType)rows.Count) != 0)
        {
            var row = new NativeTypeInfo { Size = sizeof(NativeTypeInfo) };
            Native.Check(Native.wf_type_describe((ElementType)rows.Count, &row));
            rows.Add(row);
        }
        return [.. rows];
    }

    private static class Cached<T>
    {
        public static readonly ElementType Type = Types.GetValueOrDefault(typeof(T));
    }
}
