namespace Warpfold.Interop;

/// <summary>
/// An awaited reduction. It keeps its operands, its destinations and a workspace from when it is queued until the
/// device has finished it, or releases them at once if it can't be queued.
/// </summary>
internal sealed unsafe class QueuedReduction(Device device)
{
    private readonly Workspace _workspace = Workspace.Rent(device);
    private Leases _leases;
    private Destinations? _destinations;
    private nint _stream;

    /// <summary>Queues a reduction of the whole operand, whose result goes to the workspace.</summary>
    public void Start(Call call, Operation operation, ElementType type)
    {
        try
        {
            ResultBits bits;
            void* ifEmpty = Elements.WriteIfEmpty(call.Options.IfEmpty, operation, type, &bits);
            _stream = call.Start([new(operation, type, _workspace.Result, ifEmpty)], _workspace, ref _leases);
        }
        catch
        {
            Release();
            throw;
        }
    }

    /// <summary>Queues a reduction of groups.</summary>
    public void Start(Call call, ReadOnlySpan<Statistic> statistics)
    {
        try
        {
            _destinations = new Destinations(statistics, call);
            _stream = call.Start(_destinations.Statistics, _workspace, ref _leases);
        }
        catch
        {
            Release();
            throw;
        }
    }

    /// <summary>Ends with the work. <c>read</c> gets the address of the workspace's result.</summary>
    public Task<T> Completion<T>(Func<nint, T> read, CancellationToken cancellationToken)
    {
        return Completions.After(device, _stream, Wait, Release, cancellationToken);

        T Wait()
        {
            Native.Check(Native.wf_workspace_check(_workspace.Handle, _stream));
            return read(_workspace.Result);
        }
    }

    private void Release()
    {
        _leases.Release();
        _destinations?.Dispose();
        _workspace.Return();
    }
}

/// <summary>What one queued reduction needs to itself: scratch memory, a status word and a pinned result.</summary>
internal sealed class Workspace(Device device, nint handle, nint result)
{
    private const int MostIdle = 64;

    private nint _scratch;

    public Device Device => device;

    public nint Handle => handle;

    public nint Result => result;

    public static Workspace Rent(Device device)
    {
        if (device.IdleWorkspaces.TryDequeue(out Workspace? idle))
        {
            return idle;
        }
        Native.Check(Native.wf_workspace_create(device.Handle, out nint handle));
        try
        {
            Native.Check(Native.wf_alloc_pinned(device.Handle, Elements.WidestBytes, out nint result));
            return new Workspace(device, handle, result);
        }
        catch
        {
            Native.wf_workspace_destroy(handle);
            throw;
        }
    }

    /// <summary>
    /// For a reduction by key: the best number of bytes, or as many as are free, down to the least. They last until
    /// the workspace is returned.
    /// </summary>
    public (nint Memory, long Bytes) AllocateScratch(long least, long best)
    {
        for (long bytes = best; bytes > 0; bytes = Math.Max(bytes / 2, least))
        {
            Status status = Native.wf_alloc(device.Handle, bytes, out nint memory);
            if (status != Status.Memory || bytes == least)
            {
                Native.Check(status);
                return (_scratch = memory, bytes);
            }
        }
        return default;
    }

    public void Return()
    {
        if (_scratch != 0)
        {
            Native.wf_free(device.Handle, _scratch);
            _scratch = 0;
        }
        if (device.IdleWorkspaces.Count < MostIdle)
        {
            device.IdleWorkspaces.Enqueue(this);
            return;
        }
        Native.wf_workspace_destroy(handle);
        Native.wf_free_pinned(device.Handle, result);
    }
}
