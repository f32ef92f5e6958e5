/* warpfold: exact reductions at memory speed, with the same bits on every GPU and CPU.
 *
 * Every result is the exact mathematical value, rounded once (to nearest, ties to even) to the
 * type asked for, whatever rounding or flush-to-zero mode the caller has set.
 *
 *     double total;
 *     if (wf_sum(values, count, WF_F32, &total, WF_F64, NULL) != WF_OK)
 *         fprintf(stderr, "%s\n", wf_last_error());
 *
 * Unless its comment says otherwise, a function may be called from any thread, leaves its outputs
 * alone when it fails, and restores the caller's CUDA context. The library never prints or exits.
 *
 * A later release may add functions, statuses, types, operations, flags and kinds of device, and
 * fields at the end of a struct that starts with `size`. The other structs never change.
 */
#ifndef WARPFOLD_H
#define WARPFOLD_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WF_API __attribute__((visibility("default")))

#define WF_VERSION_MAJOR 0
#define WF_VERSION_MINOR 1
#define WF_VERSION_PATCH 0

/* The version of the library that is running, as "major.minor.patch". */
WF_API const char *wf_version(void);

/* ---- Status ---------------------------------------------------------------------------------- */

/* Take any status but WF_OK for a failure, even one that is not listed here. */
typedef int32_t wf_status;
enum {
    WF_OK = 0,
    WF_ERROR_ARGUMENT = 1,    /* the call itself is wrong */
    WF_ERROR_MEMORY = 2,      /* the host or the device is out of memory */
    WF_ERROR_UNAVAILABLE = 3, /* no such device, no driver, or a GPU used in a forked child */
    WF_ERROR_DEVICE = 4,      /* a driver call failed; the device stays usable */
    WF_ERROR_DEVICE_LOST = 5, /* CUDA's context was damaged or reset: restart the process */
    WF_ERROR_OVERFLOW = 6,    /* an integer result does not fit the type asked for */
    WF_ERROR_SYSTEM = 7,      /* the operating system refused something */
    WF_ERROR_COMPILE = 8,     /* a source doesn't compile: the message has the compiler's log */
    WF_ERROR_EMPTY = 9,       /* the minimum or maximum of no elements */
    WF_ERROR_FORMAT = 10      /* a saved state is cut short, damaged or from a newer release */
};

/* The cause of this thread's latest failure, in UTF-8. Valid until the thread's next call. */
WF_API const char *wf_last_error(void);

/* ---- Types ----------------------------------------------------------------------------------- */

/* Types are numbered from 1, without gaps. */
typedef int32_t wf_type;
enum wf_type_constant {
    WF_I8 = 1,
    WF_I16 = 2,
    WF_I32 = 3,
    WF_I64 = 4,
    WF_U8 = 5,
    WF_U16 = 6,
    WF_U32 = 7,
    WF_U64 = 8,
    WF_F16 = 9,
    WF_BF16 = 10,
    WF_F32 = 11,
    WF_F64 = 12,
    /* For results only: two's complement, in 64-bit words, the least significant first. */
    WF_I128 = 13,
    WF_I256 = 14, /* holds every integer result of arrays */
    /* For elements and masks only: a byte that is the integer 1 unless it is 0. */
    WF_BOOL = 15
};

/* The size in bytes, or 0 for an unknown type. */
WF_API uint32_t wf_type_size(wf_type type);
/* "i8", "bf16", "f64" and so on, or NULL for an unknown type. */
WF_API const char *wf_type_name(wf_type type);

enum wf_type_kind {
    WF_TYPE_SIGNED = 1,
    WF_TYPE_UNSIGNED = 2,
    WF_TYPE_FLOATING = 3,
    WF_TYPE_BOOLEAN = 4
};

typedef struct wf_type_info {
    uint32_t size; /* the caller sets this to sizeof(wf_type_info) */
    int32_t kind;  /* WF_TYPE_SIGNED and so on */
    char name[16];
    uint32_t bytes;
    uint32_t precision;     /* a floating type's significant bits, the hidden one too; else 0 */
    uint32_t exponent_bits; /* 0 unless it is floating */
    uint32_t is_element;    /* 1 if an array can have it */
    uint32_t is_result;     /* 1 if a result can */
} wf_type_info;

/* With this and wf_op_describe, a binding needs no list of its own. */
WF_API wf_status wf_type_describe(wf_type type, wf_type_info *info);

/* ---- Devices --------------------------------------------------------------------------------- */

/* The CPU, a GPU or an emulated GPU. The library owns it, and it lasts as long as the process. A
 * GPU is used through its primary context, the one behind cudaMalloc, PyTorch and CuPy. */
typedef struct wf_device wf_device;

enum { WF_DEVICE_CPU = 1, WF_DEVICE_CUDA = 2, WF_DEVICE_EMULATOR = 3 };

typedef struct wf_device_info {
    uint32_t size;         /* the caller sets this to sizeof(wf_device_info) */
    int32_t kind;          /* WF_DEVICE_CPU and so on */
    char id[32];           /* what wf_device_open takes */
    char name[128];        /* the product's name */
    char problem[256];     /* why it can't be used; empty if it can */
    char vectors[16];      /* the CPU's kernels: "avx512", "avx2", "neon" or "portable" */
    uint64_t memory_bytes; /* the CPU's is no more than the cgroup's limit */
    uint32_t cores; /* a GPU's f32 lanes (0 if unknown); the threads that the CPU uses by default */
    /* The rest is 0 for the CPU. */
    uint32_t compute_major, compute_minor;
    uint32_t multiprocessors;
    uint32_t warp_size;
    uint32_t constant_bytes;
    uint32_t shared_bytes_per_block;     /* without asking for more */
    uint32_t max_shared_bytes_per_block; /* the most that a launch can ask for */
    uint32_t shared_bytes_per_multiprocessor;
    uint32_t l2_cache_bytes;
    uint32_t max_threads_per_block;
    uint32_t max_threads_per_multiprocessor;
    uint32_t max_block[3];
    uint32_t max_grid[3];
} wf_device_info;

/* The list is the CPU, then each GPU, then the emulator. Where CUDA finds no GPU, one entry with
 * the id "cuda" says why. Listing starts no context. */
WF_API uint32_t wf_device_count(void);
WF_API wf_status wf_device_describe(uint32_t index, wf_device_info *info);

/* `id` is "cpu", "cuda" (the first usable GPU), "cuda:N", "emu", or the emulator posing as a real
 * card: "emu:t4" or "emu:h100". There is nothing to close. */
WF_API wf_status wf_device_open(const char *id, wf_device **device);
/* As wf_device_describe, for a device that is open. */
WF_API wf_status wf_device_get_info(const wf_device *device, wf_device_info *info);

/* ---- Memory, streams and events (on a GPU or the emulator) ----------------------------------- */

/* CUDA's own handles under other names: cast a cudaStream_t or a CUstream to use yours. NULL is
 * the legacy default stream. A call that waits refuses a stream that a CUDA graph is capturing. */
typedef struct wf_stream wf_stream;
typedef struct wf_event wf_event;

/* Device memory, aligned to 256 bytes. Zero bytes give NULL, and freeing NULL does nothing. */
WF_API wf_status wf_alloc(wf_device *device, uint64_t bytes, void **pointer);
WF_API wf_status wf_free(wf_device *device, void *pointer);

/* Page-locked host memory, which copies several times faster and which kernels can address. */
WF_API wf_status wf_alloc_pinned(wf_device *device, uint64_t bytes, void **pointer);
WF_API wf_status wf_free_pinned(wf_device *device, void *pointer);

typedef int32_t wf_direction;
enum { WF_TO_DEVICE = 1, WF_FROM_DEVICE = 2, WF_WITHIN_DEVICE = 3 };

/* Both queue the copy on `stream`; wf_copy also waits for it. */
WF_API wf_status wf_copy(wf_device *device, wf_direction direction, void *to, const void *from,
                         uint64_t bytes, wf_stream *stream);
WF_API wf_status wf_copy_async(wf_device *device, wf_direction direction, void *to,
                               const void *from, uint64_t bytes, wf_stream *stream);
/* Queues the setting of each of `bytes` bytes of device memory to `value`. */
WF_API wf_status wf_fill_async(wf_device *device, void *to, uint8_t value, uint64_t bytes,
                               wf_stream *stream);

/* A new stream does not wait for the default stream. */
WF_API wf_status wf_stream_create(wf_device *device, wf_stream **stream);
WF_API wf_status wf_stream_destroy(wf_device *device, wf_stream *stream);
WF_API wf_status wf_stream_synchronize(wf_device *device, wf_stream *stream);
/* Later work on `stream` starts after `event`; the host does not wait. */
WF_API wf_status wf_stream_wait_event(wf_device *device, wf_stream *stream, wf_event *event);

WF_API wf_status wf_event_create(wf_device *device, wf_event **event);
WF_API wf_status wf_event_destroy(wf_device *device, wf_event *event);
WF_API wf_status wf_event_record(wf_device *device, wf_event *event, wf_stream *stream);
/* Waits for both events, then gives the device's time from `start` to `end`. */
WF_API wf_status wf_event_seconds(wf_device *device, wf_event *start, wf_event *end,
                                  double *seconds);

/* ---- Your own kernels (on a GPU or the emulator) --------------------------------------------- */

/* Compiled CUDA source on one device, with its own copy of the source's variables. */
typedef struct wf_module wf_module;
/* A __global__ function. Its module owns it. */
typedef struct wf_kernel wf_kernel;

/* On the emulator only: a barrier that not every thread reaches, an access out of bounds or a race
 * in shared memory is a fault, whose message names the thread and the source line. */
#define WF_COMPILE_CHECK 1u

/* As with wf_options, zero and NULL are the defaults. Each list ends with NULL. */
typedef struct wf_compile_options {
    uint32_t size;                      /* sizeof(wf_compile_options) */
    uint32_t flags;                     /* WF_COMPILE_CHECK, or 0 */
    const char *name;                   /* the source's file name in messages; "kernel.cu" */
    const char *const *defines;         /* "NAME" or "NAME=VALUE" */
    const char *const *include_folders; /* where #include looks */
    const char *const *instances;       /* of kernel templates, such as "scale<float, 4>" */
    const char *const *nvrtc_options;   /* such as "--fmad=true"; the emulator heeds only "-G" */
} wf_compile_options;

/* Compiles with NVRTC for a GPU, or with the host's C++ compiler for the emulator, and keeps the
 * code in a cache on disk. A missing compiler is WF_ERROR_UNAVAILABLE. */
WF_API wf_status wf_module_compile(wf_device *device, const char *source,
                                   const wf_compile_options *options, wf_module **module);
/* Its kernels must have finished. NULL is allowed. */
WF_API void wf_module_destroy(wf_module *module);

/* A name is as the source has it, with any namespaces: "fill", "image::blur". That of an instance
 * is as the options had it. */
WF_API wf_status wf_module_kernel(wf_module *module, const char *name, wf_kernel **kernel);

/* The device address and size of a __constant__ or __device__ variable. Either may be NULL. */
WF_API wf_status wf_module_variable(wf_module *module, const char *name, void **address,
                                    uint64_t *bytes);
/* As wf_copy, between host memory and such a variable, from `offset` bytes into it. */
WF_API wf_status wf_module_read(wf_module *module, const char *name, uint64_t offset, void *to,
                                uint64_t bytes, wf_stream *stream);
WF_API wf_status wf_module_write(wf_module *module, const char *name, uint64_t offset,
                                 const void *from, uint64_t bytes, wf_stream *stream);

typedef struct wf_launch {
    uint32_t size;         /* sizeof(wf_launch) */
    uint32_t shared_bytes; /* for `extern __shared__`; more than 48 KB needs no other step */
    uint32_t grid[3];      /* 0 stands for 1 in y and z */
    uint32_t block[3];     /* likewise */
    wf_stream *stream;
} wf_launch;

/* Queues the kernel. `arguments` has a pointer to each of its arguments, which are copied. A launch
 * past a limit is WF_ERROR_ARGUMENT; a fault in the kernel shows in the next call that waits. */
WF_API wf_status wf_kernel_launch(wf_kernel *kernel, const wf_launch *launch, void **arguments);

/* ---- Arrays and maps ------------------------------------------------------------------------- */

enum { WF_MAX_RANK = 8 };

/* A view of host or device memory, at any element-aligned address. Element (i, j, ...) is at
 * data + i * strides[0] + j * strides[1] + ...; strides count elements, and may be negative or 0.
 */
typedef struct wf_array {
    const void *data;
    wf_type type;
    uint32_t rank; /* 0 is a single element */
    uint64_t shape[WF_MAX_RANK];
    int64_t strides[WF_MAX_RANK];
} wf_array;

/* The view of `count` consecutive elements. */
WF_API wf_array wf_vector(const void *data, uint64_t count, wf_type type);

/* Gives `array` the shape of `like` by NumPy's rules, with strides of 0 where it repeats. */
WF_API wf_status wf_broadcast(wf_array *array, const wf_array *like);

/* An expression that is applied to each element before a reduction, with no temporary array. It is
 * over x, the second array y, and the scalars p0 to p15, and has numbers, + - * /, unary minus,
 * parentheses, < <= > >= == !=, abs, sqrt, min, max and where(c, a, b). It is computed in f32 if
 * every array is f16, bf16 or f32, else in f64. A map is constant: threads may share it. */
typedef struct wf_map wf_map;

enum { WF_MAX_MAP_BYTES = 4096, WF_MAX_MAP_NESTING = 256, WF_MAX_SCALARS = 16 };

/* A mistake in the text is WF_ERROR_ARGUMENT, with a message that gives its column. */
WF_API wf_status wf_map_create(const char *text, wf_map **map);
/* NULL is allowed. */
WF_API void wf_map_destroy(wf_map *map);
/* 1 if it names y; else 0. */
WF_API int32_t wf_map_uses_y(const wf_map *map);
/* One more than the highest p that it names; 0 if it names none. */
WF_API uint32_t wf_map_scalar_count(const wf_map *map);

/* ---- Reductions ------------------------------------------------------------------------------ */

/* Operations are numbered from 1, without gaps. */
typedef int32_t wf_op;
enum wf_op_constant {
    WF_SUM = 1,
    WF_COUNT = 2, /* of the elements used */
    WF_MEAN = 3,
    WF_VAR = 4, /* the squared deviations from the mean, over count - ddof */
    WF_STD = 5,
    WF_SUMSQ = 6, /* the sum of the squares */
    WF_NORM2 = 7, /* its square root */
    WF_DOT = 8,   /* the sum of the products of x and y */
    WF_MIN = 9,   /* -0 is below +0 */
    WF_MAX = 10,
    WF_ARGMIN = 11, /* the first such element, counted from 0 in row-major order */
    WF_ARGMAX = 12
};

/* "sum", "argmax" and so on, or NULL for an unknown operation. */
WF_API const char *wf_op_name(wf_op op);

enum wf_result_kind {
    WF_RESULT_COUNT = 1,
    WF_RESULT_SUM = 2,      /* an integer for integer data, and else floating */
    WF_RESULT_FLOATING = 3, /* whatever the data */
    WF_RESULT_ELEMENT = 4,  /* one of the elements, so there is none of no elements */
    WF_RESULT_INDEX = 5     /* where such an element is */
};

typedef struct wf_op_info {
    uint32_t size;  /* the caller sets this to sizeof(wf_op_info) */
    int32_t result; /* WF_RESULT_COUNT and so on */
    char name[16];
    char summary[96];     /* a phrase for a help text: "the standard deviation" */
    uint32_t operands;    /* 2 if it takes y, else 1 */
    uint32_t uses_ddof;   /* 0 or 1 */
    uint32_t is_in_stats; /* 1 if `stats` reports it, on the command line and in Python */
} wf_op_info;

WF_API wf_status wf_op_describe(wf_op op, wf_op_info *info);

/* Where a piece lies in a larger array: its element (i, j, ...) has the index
 * origin + i * strides[0] + j * strides[1] + ... */
typedef struct wf_placement {
    uint64_t origin;
    uint64_t strides[WF_MAX_RANK];
} wf_placement;

enum {
    /* Leaves out NaNs (for WF_DOT, pairs with one). Indices still count them. */
    WF_SKIP_NAN = 1,
    /* Only for WF_SUM by key, with results of up to 64 bits: each result becomes the sum of its old
     * value and its group's elements, rounded once. Any other call refuses it. */
    WF_ADD_TO_RESULTS = 2
};

/* Zero is the default of every field, and a NULL pointer stands for all the defaults. A call
 * ignores the fields that don't concern it.
 *     wf_options options = {.size = sizeof options, .threads = 4};
 */
typedef struct wf_options {
    uint32_t size;     /* sizeof(wf_options) */
    uint32_t threads;  /* CPU threads; by default what the affinity mask and cgroup quota allow */
    wf_device *device; /* by default where the data lives; data elsewhere is copied in chunks */
    wf_stream *stream; /* GPU work is ordered on this stream */
    uint32_t flags;    /* WF_SKIP_NAN and so on, or 0 */
    uint32_t scalar_count;         /* of `scalars` */
    uint64_t ddof;                 /* of WF_VAR and WF_STD */
    const wf_map *map;             /* on a GPU this needs NVRTC, and compiles on first use */
    const double *scalars;         /* the map's p0, p1, ..., read during the call */
    const wf_placement *placement; /* by default, indices go on from the previous array's */
    /* Only elements where this is nonzero are used; indices still count the others. It has the
     * data's shape, and bools or integers of 1 or 4 bytes. A list of arrays takes as many masks. */
    const wf_array *mask;
    /* One value of the result's type, in host memory, read during the call. It is the minimum,
     * maximum or index of a group with no elements, which is otherwise WF_ERROR_EMPTY. */
    const void *if_empty;
    /* For a reduction by key on a GPU: memory there that the call may overwrite, and its size; see
     * wf_scratch_by_key. Without it a blocking call allocates its own, up to any size given. */
    void *scratch;
    uint64_t scratch_bytes;
} wf_options;

/* Reduces `x` and waits for the result, which goes to host memory. `y`, of the same shape, is for
 * WF_DOT or a map that uses it, and otherwise NULL.
 *
 * Any result may have a floating type. Counts, indices, and the sum, sumsq, dot, min and max of
 * integers may have an integer one: they never wrap, and one too small is WF_ERROR_OVERFLOW. */
WF_API wf_status wf_reduce(wf_op op, const wf_array *x, const wf_array *y, void *result,
                           wf_type result_type, const wf_options *options);

/* wf_reduce with WF_SUM, of `count` consecutive elements. */
WF_API wf_status wf_sum(const void *data, uint64_t count, wf_type type, void *result,
                        wf_type result_type, const wf_options *options);

/* These give many results, each of them what wf_reduce gives for that group of elements alone, its
 * indices included. They go to consecutive elements of host or device memory, which must not
 * overlap an operand, and which a failure leaves undefined. An operand that is not on the working
 * device is copied there whole. */

/* The set of axes to reduce over is the bitwise or of WF_AXIS(d) for each. */
#define WF_AXIS(d) (UINT32_C(1) << (d))

/* The results are in row-major order over the other axes. */
WF_API wf_status wf_reduce_axes(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                                void *results, wf_type result_type, const wf_options *options);

/* Result i is of x[offsets[i]] to x[offsets[i + 1] - 1]. `x` has rank 1. `offsets` is n + 1
 * consecutive integers of 4 or 8 bytes, which never fall, and are from 0 to the length of x. */
WF_API wf_status wf_reduce_segments(wf_op op, const wf_array *x, const wf_array *y,
                                    const wf_array *offsets, void *results, wf_type result_type,
                                    const wf_options *options);

/* One of several results that are wanted for each group. */
typedef struct wf_statistic {
    wf_op op;
    wf_type result_type;
    void *results;        /* one for each group */
    const void *if_empty; /* in place of the one in wf_options */
} wf_statistic;

enum { WF_MAX_STATISTICS = 16 };

/* These give from 1 to WF_MAX_STATISTICS statistics for each group from one reading of the data.
 * Each is what the call for it alone gives. WF_DOT goes with none but WF_COUNT, which then counts
 * the pairs used. */
WF_API wf_status wf_reduce_axes_many(const wf_statistic *statistics, uint32_t count,
                                     const wf_array *x, const wf_array *y, uint32_t axes,
                                     const wf_options *options);
WF_API wf_status wf_reduce_segments_many(const wf_statistic *statistics, uint32_t count,
                                         const wf_array *x, const wf_array *y,
                                         const wf_array *offsets, const wf_options *options);

/* ---- Reductions by key ----------------------------------------------------------------------- */

/* `keys` is a vector of integers or bools, with one for each position along `axes`, in row-major
 * order. Result g is the reduction of the elements whose key is g, and its indices are positions.
 * The results have the shape of x, with one axis of `groups` in place of the first of `axes`, and
 * without the others: rows of n x 3 with n keys give groups x 3. They follow wf_reduce_axes' rules.
 *
 * A key outside 0 to groups - 1 is WF_ERROR_ARGUMENT, even if it is masked. The message names the
 * first and its position, and with WF_ADD_TO_RESULTS the results keep their old values. After any
 * other failure, some of them may have been added to. */
WF_API wf_status wf_reduce_by_key(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                                  const wf_array *keys, uint64_t groups, void *results,
                                  wf_type result_type, const wf_options *options);
WF_API wf_status wf_reduce_by_key_many(const wf_statistic *statistics, uint32_t count,
                                       const wf_array *x, const wf_array *y, uint32_t axes,
                                       const wf_array *keys, uint64_t groups,
                                       const wf_options *options);

/* The bytes of scratch with which that call works at all on the GPU options->device, and with which
 * it is quickest. Either may be NULL. Both depend on the arrays' types, shapes and strides, but not
 * on their addresses or values, and are 0 for a small call. */
WF_API wf_status wf_scratch_by_key(const wf_statistic *statistics, uint32_t count,
                                   const wf_array *x, const wf_array *y, uint32_t axes,
                                   const wf_array *keys, uint64_t groups, const wf_options *options,
                                   uint64_t *least, uint64_t *best);

/* ---- Reductions that don't wait -------------------------------------------------------------- */

/* The scratch memory and status word of asynchronous calls. The caller owns it. It serves one call
 * at a time: calls that share it must be ordered, as they are on one stream. */
typedef struct wf_workspace wf_workspace;

/* `device` is a GPU or the emulator. Its first loads the kernels, which waits for all its work. */
WF_API wf_status wf_workspace_create(wf_device *device, wf_workspace **workspace);
/* That leaves out a map's kernels, and all of them on a GPU that the build has no machine code for:
 * the first call that needs one loads it, and waits. This loads those for `op` on `type` now. */
WF_API wf_status wf_workspace_prepare(wf_workspace *workspace, wf_op op, wf_type type);
/* Waits for `stream`, then reports and clears the first error that a kernel has recorded. */
WF_API wf_status wf_workspace_check(wf_workspace *workspace, wf_stream *stream);
/* Where kernels record that error, in device memory. */
WF_API const wf_status *wf_workspace_status_word(const wf_workspace *workspace);
/* The work that uses it must have finished. NULL is allowed. */
WF_API void wf_workspace_destroy(wf_workspace *workspace);

/* As wf_reduce and wf_sum, but the data and `result` are memory that the workspace's device can
 * address, and the call only queues work on options->stream. It neither allocates nor, once its
 * kernels are loaded, waits. A CUDA graph can capture it. WF_ERROR_OVERFLOW and WF_ERROR_EMPTY
 * leave `result` alone, and go to the status word. */
WF_API wf_status wf_reduce_async(wf_op op, const wf_array *x, const wf_array *y, void *result,
                                 wf_type result_type, wf_workspace *workspace,
                                 const wf_options *options);
WF_API wf_status wf_sum_async(const void *data, uint64_t count, wf_type type, void *result,
                              wf_type result_type, wf_workspace *workspace,
                              const wf_options *options);

/* Likewise. Bad offsets go to the status word, as WF_ERROR_ARGUMENT. */
WF_API wf_status wf_reduce_axes_async(wf_op op, const wf_array *x, const wf_array *y, uint32_t axes,
                                      void *results, wf_type result_type, wf_workspace *workspace,
                                      const wf_options *options);
WF_API wf_status wf_reduce_segments_async(wf_op op, const wf_array *x, const wf_array *y,
                                          const wf_array *offsets, void *results,
                                          wf_type result_type, wf_workspace *workspace,
                                          const wf_options *options);
WF_API wf_status wf_reduce_axes_many_async(const wf_statistic *statistics, uint32_t count,
                                           const wf_array *x, const wf_array *y, uint32_t axes,
                                           wf_workspace *workspace, const wf_options *options);
WF_API wf_status wf_reduce_segments_many_async(const wf_statistic *statistics, uint32_t count,
                                               const wf_array *x, const wf_array *y,
                                               const wf_array *offsets, wf_workspace *workspace,
                                               const wf_options *options);

/* These also need the options' scratch. A key that is out of range goes to the status word, as
 * WF_ERROR_ARGUMENT, and wf_workspace_check names it. */
WF_API wf_status wf_reduce_by_key_async(wf_op op, const wf_array *x, const wf_array *y,
                                        uint32_t axes, const wf_array *keys, uint64_t groups,
                                        void *results, wf_type result_type, wf_workspace *workspace,
                                        const wf_options *options);
WF_API wf_status wf_reduce_by_key_many_async(const wf_statistic *statistics, uint32_t count,
                                             const wf_array *x, const wf_array *y, uint32_t axes,
                                             const wf_array *keys, uint64_t groups,
                                             wf_workspace *workspace, const wf_options *options);

/* ---- Accumulators ---------------------------------------------------------------------------- */

/* The exact state of a reduction whose data comes in pieces, of any types and on any devices. The
 * caller owns it, and only one thread may use it at a time. A failed call leaves it as it was,
 * unless the device failed. */
typedef struct wf_accumulator wf_accumulator;

/* A set of operations is the bitwise or of WF_KEEP(op) for each. WF_COUNT is always kept, and
 * WF_DOT goes with no other. */
#define WF_KEEP(op) (UINT32_C(1) << (op))
/* Every operation from WF_SUM to WF_ARGMAX, but for WF_DOT. */
#define WF_KEEP_STATS (UINT32_C(0x1ffe) & ~WF_KEEP(WF_DOT))

/* It lives on the host, unless options->device is a GPU. Every function takes either kind; one on a
 * GPU orders its work on options->stream. */
WF_API wf_status wf_accumulator_create(uint32_t operations, const wf_options *options,
                                       wf_accumulator **accumulator);
/* One with a state for each element of an output, such as each column of a table that comes in
 * chunks of rows. It lives on the host, whichever device does its work. Results, words and saved
 * bytes cover all its outputs, in row-major order, and it merges with others of its shape. */
WF_API wf_status wf_accumulator_create_shaped(uint32_t operations, uint32_t rank,
                                              const uint64_t *shape, const wf_options *options,
                                              wf_accumulator **accumulator);
/* NULL is allowed. */
WF_API void wf_accumulator_destroy(wf_accumulator *accumulator);
/* Empties it. On a GPU this doesn't wait, and a graph can capture it. */
WF_API wf_status wf_accumulator_reset(wf_accumulator *accumulator, const wf_options *options);

/* The set that it keeps, WF_COUNT included. */
WF_API uint32_t wf_accumulator_operations(const wf_accumulator *accumulator);
/* Returns the rank of its output, and gives that many extents unless `shape` is NULL. */
WF_API uint32_t wf_accumulator_shape(const wf_accumulator *accumulator, uint64_t *shape);
/* 1 while every array added, even an empty one, has had an integer type and no map; else 0. */
WF_API int32_t wf_accumulator_is_integer(const wf_accumulator *accumulator);

/* Adds `count` consecutive elements. */
WF_API wf_status wf_accumulator_add(wf_accumulator *accumulator, const void *data, uint64_t count,
                                    wf_type type, const wf_options *options);
/* Adds x[0] to x[arrays - 1], in that order; `y` is NULL or as many, as for wf_reduce. A placement
 * is for a single array. */
WF_API wf_status wf_accumulator_add_arrays(wf_accumulator *accumulator, const wf_array *x,
                                           const wf_array *y, uint64_t arrays,
                                           const wf_options *options);

/* Add each group of wf_reduce_axes or wf_reduce_segments to its output, whose indices go on from
 * its earlier elements. Of a placement, only the origin and the reduced axes' strides count. */
WF_API wf_status wf_accumulator_add_axes(wf_accumulator *accumulator, const wf_array *x,
                                         const wf_array *y, uint32_t axes,
                                         const wf_options *options);
WF_API wf_status wf_accumulator_add_segments(wf_accumulator *accumulator, const wf_array *x,
                                             const wf_array *y, const wf_array *offsets,
                                             const wf_options *options);

/* Adds each group of wf_reduce_by_key to its output. The accumulator has the shape of those
 * results, which gives the number of groups. Positions go on from those of the earlier calls. */
WF_API wf_status wf_accumulator_add_by_key(wf_accumulator *accumulator, const wf_array *x,
                                           const wf_array *y, uint32_t axes, const wf_array *keys,
                                           const wf_options *options);

/* A number as text spells it, or any element: the magnitude high * 2^64 + low, times a power. */
typedef struct wf_number {
    uint64_t low, high;
    int32_t exponent;
    uint16_t kind;     /* WF_NUMBER_INTEGER and so on */
    uint16_t negative; /* 0 or 1 */
} wf_number;
enum {
    WF_NUMBER_MISSING = 0, /* left out, though indices count it */
    WF_NUMBER_INTEGER = 1, /* times 10^exponent, which is not negative; results stay integers */
    WF_NUMBER_DECIMAL = 2, /* times 10^exponent; results are floating */
    WF_NUMBER_BINARY = 3,  /* times 2^exponent, making a value that an f64 holds */
    WF_NUMBER_INFINITY = 4,
    WF_NUMBER_NAN = 5
};
/* The magnitude is below 10^38, and a power of ten's exponent is from -450 to 450. */
enum { WF_NUMBER_DIGITS = 38, WF_NUMBER_MAX_EXPONENT = 450 };

/* Adds `count` numbers in host memory, on the calling thread, to an accumulator on the host that
 * has no shape. `y` is NULL or as many, as for wf_reduce; a pair is missing if either of it is. A
 * map sees the nearest f64. The state then merges, saves and loads as any other does, but has no
 * words to export, and can't move to a GPU. */
WF_API wf_status wf_accumulator_add_numbers(wf_accumulator *accumulator, const wf_number *x,
                                            const wf_number *y, uint64_t count,
                                            const wf_options *options);

/* Adds all that `other` holds, which keeps at least the same operations. Its indices go on from the
 * accumulator's, unless its arrays had placements: such states merge in any order, and the lowest
 * index wins a tie. */
WF_API wf_status wf_accumulator_merge(wf_accumulator *accumulator, const wf_accumulator *other,
                                      const wf_options *options);
/* The same, but its indices always go on from the accumulator's: pieces that were placed within one
 * array then count as that array, added whole. */
WF_API wf_status wf_accumulator_append(wf_accumulator *accumulator, const wf_accumulator *other,
                                       const wf_options *options);
/* Takes out elements that were added before. The accumulator must keep no minimum or maximum. */
WF_API wf_status wf_accumulator_subtract(wf_accumulator *accumulator, const wf_accumulator *other,
                                         const wf_options *options);

/* Rounds the value so far into host memory: with a shape, one for each output. It can go on. */
WF_API wf_status wf_accumulator_result(const wf_accumulator *accumulator, wf_op op, void *result,
                                       wf_type result_type, const wf_options *options);

/* Writes an integer result of any length in decimal digits, with any minus sign, and a final NUL.
 * The accumulator has no shape. WF_DIGITS_BYTES is always enough. Here if_empty is a string. */
enum { WF_DIGITS_BYTES = 1024 };
WF_API wf_status wf_accumulator_result_digits(const wf_accumulator *accumulator, wf_op op,
                                              char *text, uint64_t capacity,
                                              const wf_options *options);

/* wf_accumulator_add_arrays and wf_accumulator_result, under the rules of wf_reduce_async, for an
 * accumulator on the workspace's GPU. Up to 512 contiguous arrays of one type take one launch. */
WF_API wf_status wf_accumulator_add_async(wf_accumulator *accumulator, const wf_array *x,
                                          const wf_array *y, uint64_t arrays,
                                          wf_workspace *workspace, const wf_options *options);
WF_API wf_status wf_accumulator_result_async(const wf_accumulator *accumulator, wf_op op,
                                             void *result, wf_type result_type,
                                             wf_workspace *workspace, const wf_options *options);

/* The state as plain integers in host memory, for an accumulator that keeps no minimum or maximum.
 * Adding up the words of as many as 2^31 - 1 accumulators of the same operations, as any integer
 * all-reduce does, and importing the sums, merges them. Importing replaces the state. */
WF_API uint64_t wf_accumulator_word_count(const wf_accumulator *accumulator);
WF_API wf_status wf_accumulator_export(const wf_accumulator *accumulator, int64_t *words,
                                       uint64_t count, const wf_options *options);
WF_API wf_status wf_accumulator_import(wf_accumulator *accumulator, const int64_t *words,
                                       uint64_t count, const wf_options *options);

/* The whole state in a portable format: the same sequence of values gives the same bytes on any
 * device. Saving sets *size, and with NULL for `bytes` does only that. Loading makes a new
 * accumulator, as wf_accumulator_create does. */
WF_API wf_status wf_accumulator_save(const wf_accumulator *accumulator, void *bytes,
                                     uint64_t capacity, uint64_t *size, const wf_options *options);
WF_API wf_status wf_accumulator_load(const void *bytes, uint64_t size, const wf_options *options,
                                     wf_accumulator **accumulator);

#ifdef __cplusplus
}
#endif

#endif
