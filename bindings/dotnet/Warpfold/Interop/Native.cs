using System.Runtime.InteropServices;

namespace Warpfold.Interop;

internal enum Direction
{
    ToDevice = 1,
    FromDevice = 2,
    WithinDevice = 3,
}

internal enum ResultKind
{
    Count = 1,
    Sum = 2,
    Floating = 3,
    Element = 4,
    Index = 5,
}

/// <summary>The C API. A handle passed here is held by a <see cref="Lease"/> or by <see cref="Leases"/>.</summary>
internal static unsafe partial class Native
{
    /// <summary>WF_KEEP_STATS. It never grows, so that saved states of it merge with those of later releases.</summary>
    public const uint KeepStats = 0x1ffe & ~(1u << (int)Operation.Dot);

    private const string Library = "warpfold";

    /// <summary>Must directly follow the call, because the library keeps only each thread's latest message.</summary>
    public static void Check(Status status)
    {
        if (status != Status.Ok)
        {
            throw new WarpfoldException(status, Text(wf_last_error()));
        }
    }

    public static string Text(nint text) => Marshal.PtrToStringUTF8(text) ?? "";

    /// <summary>Refuses text that C would cut short.</summary>
    public static string Whole(string text, string name)
    {
        ArgumentNullException.ThrowIfNull(text, name);
        return text.Contains('\0') ? throw new ArgumentException("The text has a NUL character.", name) : text;
    }

    public static NativeOpInfo Describe(Operation operation)
    {
        var info = new NativeOpInfo { Size = sizeof(NativeOpInfo) };
        Check(wf_op_describe(operation, &info));
        return info;
    }

    [LibraryImport(Library)]
    public static partial nint wf_version();

    [LibraryImport(Library)]
    public static partial nint wf_last_error();

    [LibraryImport(Library)]
    public static partial nint wf_type_name(ElementType type);

    [LibraryImport(Library)]
    public static partial Status wf_type_describe(ElementType type, NativeTypeInfo* info);

    [LibraryImport(Library)]
    public static partial nint wf_op_name(Operation op);

    [LibraryImport(Library)]
    public static partial Status wf_op_describe(Operation op, NativeOpInfo* info);

    [LibraryImport(Library)]
    public static partial int wf_device_count();

    [LibraryImport(Library)]
    public static partial Status wf_device_describe(int index, NativeDeviceInfo* info);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status wf_device_open(string id, out nint device);

    [LibraryImport(Library)]
    public static partial Status wf_device_get_info(nint device, NativeDeviceInfo* info);

    [LibraryImport(Library)]
    public static partial Status wf_alloc(nint device, long bytes, out nint pointer);

    [LibraryImport(Library)]
    public static partial Status wf_free(nint device, nint pointer);

    [LibraryImport(Library)]
    public static partial Status wf_alloc_pinned(nint device, long bytes, out nint pointer);

    [LibraryImport(Library)]
    public static partial Status wf_free_pinned(nint device, nint pointer);

    [LibraryImport(Library)]
    public static partial Status wf_copy(nint device, Direction direction, nint to, nint from, long bytes, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_copy_async(
        nint device, Direction direction, nint to, nint from, long bytes, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_fill_async(nint device, nint to, byte value, long bytes, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_stream_create(nint device, out nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_stream_destroy(nint device, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_stream_synchronize(nint device, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_stream_wait_event(nint device, nint stream, nint marker);

    [LibraryImport(Library)]
    public static partial Status wf_event_create(nint device, out nint marker);

    [LibraryImport(Library)]
    public static partial Status wf_event_destroy(nint device, nint marker);

    [LibraryImport(Library)]
    public static partial Status wf_event_record(nint device, nint marker, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_event_seconds(nint device, nint start, nint end, out double seconds);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status wf_module_compile(
        nint device, string source, NativeCompileOptions* options, out nint module);

    [LibraryImport(Library)]
    public static partial void wf_module_destroy(nint module);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status wf_module_kernel(nint module, string name, out nint kernel);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status wf_module_read(
        nint module, string name, long offset, void* to, long bytes, nint stream);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status wf_module_write(
        nint module, string name, long offset, void* from, long bytes, nint stream);

    [LibraryImport(Library)]
    public static partial Status wf_kernel_launch(nint kernel, NativeLaunch* launch, nint* arguments);

    [LibraryImport(Library)]
    public static partial Status wf_broadcast(NativeArray* array, NativeArray* like);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status wf_map_create(string text, out nint map);

    [LibraryImport(Library)]
    public static partial void wf_map_destroy(nint map);

    [LibraryImport(Library)]
    public static partial int wf_map_uses_y(nint map);

    [LibraryImport(Library)]
    public static partial int wf_map_scalar_count(nint map);

    [LibraryImport(Library)]
    public static partial Status wf_reduce(
        Operation op, NativeArray* x, NativeArray* y, nint result, ElementType type, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_axes_many(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, uint axes, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_by_key_many(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, uint axes, NativeArray* keys,
        long groups, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_scratch_by_key(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, uint axes, NativeArray* keys,
        long groups, NativeOptions* options, out long least, out long best);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_segments_many(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, NativeArray* offsets,
        NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_workspace_create(nint device, out nint workspace);

    [LibraryImport(Library)]
    public static partial Status wf_workspace_check(nint workspace, nint stream);

    [LibraryImport(Library)]
    public static partial void wf_workspace_destroy(nint workspace);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_async(
        Operation op, NativeArray* x, NativeArray* y, nint result, ElementType type, nint workspace,
        NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_axes_many_async(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, uint axes, nint workspace,
        NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_by_key_many_async(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, uint axes, NativeArray* keys,
        long groups, nint workspace, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_reduce_segments_many_async(
        NativeStatistic* statistics, int count, NativeArray* x, NativeArray* y, NativeArray* offsets, nint workspace,
        NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_create(uint operations, NativeOptions* options, out nint accumulator);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_create_shaped(
        uint operations, int rank, long* shape, NativeOptions* options, out nint accumulator);

    [LibraryImport(Library)]
    public static partial void wf_accumulator_destroy(nint accumulator);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_reset(nint accumulator, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial uint wf_accumulator_operations(nint accumulator);

    [LibraryImport(Library)]
    public static partial int wf_accumulator_shape(nint accumulator, long* shape);

    [LibraryImport(Library)]
    public static partial int wf_accumulator_is_integer(nint accumulator);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_add_arrays(
        nint accumulator, NativeArray* x, NativeArray* y, long arrays, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_add_axes(
        nint accumulator, NativeArray* x, NativeArray* y, uint axes, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_add_by_key(
        nint accumulator, NativeArray* x, NativeArray* y, uint axes, NativeArray* keys, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_add_segments(
        nint accumulator, NativeArray* x, NativeArray* y, NativeArray* offsets, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_merge(nint accumulator, nint other, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_append(nint accumulator, nint other, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_subtract(nint accumulator, nint other, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_result(
        nint accumulator, Operation op, nint result, ElementType type, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_result_digits(
        nint accumulator, Operation op, byte* text, long capacity, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial long wf_accumulator_word_count(nint accumulator);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_export(
        nint accumulator, long* words, long count, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_import(
        nint accumulator, long* words, long count, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_save(
        nint accumulator, byte* bytes, long capacity, out long size, NativeOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_accumulator_load(
        byte* bytes, long size, NativeOptions* options, out nint accumulator);

    [LibraryImport(Library)]
    public static partial Status wf_ladder_describe(int number, NativeRungInfo* info);

    [LibraryImport(Library)]
    public static partial Status wf_ladder_run(NativeLadderOptions* options);

    [LibraryImport(Library)]
    public static partial Status wf_ladder_crossover(
        NativeRungResult* results, int resultCount, int resultSize, int cpuRung, int withUpload, out long count);
}
