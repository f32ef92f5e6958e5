/* warpfold bench: times the exact sum on each device, beside a plain loop over the same data. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "core/types.h"
#include "io/json.h"
#include "os/memory.h"
#include "os/threads.h"

/* A sum: WF_F64 for floating data, else WF_I256. The words that its type doesn't fill are zero. */
typedef struct total {
    wf_type type;
    uint64_t words[4];
} total;

static bool same_bits(const total *a, const total *b) {
    return memcmp(a->words, b->words, sizeof a->words) == 0;
}

static wf_digits digits_of(const total *sum) {
    return wf_digits_of(sum->type, sum->words);
}

/* ---- The plain loop: the sum that anyone would write ----------------------------------------- */

/* Each loop is inlined with a row of the table of types, which leaves no test of it in the loop. */
#define SPECIALISED static inline __attribute__((always_inline))

static float float_of_bits(uint32_t bits) {
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

SPECIALISED uint64_t load_bits(const void *data, uint64_t i, size_t bytes) {
    if (bytes == 1) return ((const uint8_t *)data)[i];
    if (bytes == 2) return ((const uint16_t *)data)[i];
    return bytes == 4 ? ((const uint32_t *)data)[i] : ((const uint64_t *)data)[i];
}

SPECIALISED int64_t load_signed(const void *data, uint64_t i, size_t bytes) {
    if (bytes == 1) return ((const int8_t *)data)[i];
    if (bytes == 2) return ((const int16_t *)data)[i];
    return bytes == 4 ? ((const int32_t *)data)[i] : ((const int64_t *)data)[i];
}

/* Loads a finite element of a floating type no wider than f32. */
SPECIALISED float load_float(const void *data, uint64_t i, wf_type_row type) {
    if (type.bytes == sizeof(float)) return ((const float *)data)[i];
    const uint32_t bits = (uint32_t)load_bits(data, i, type.bytes), width = 8 * type.bytes;
    if (type.exponent_bits == 8) return float_of_bits(bits << (32 - width));
    /* The fields move to f32's places, and 2^(127 - bias) makes up for the exponent's bias. */
    const uint32_t sign = 1U << (width - 1), bias = (1U << (type.exponent_bits - 1)) - 1;
    return float_of_bits((bits & sign) << (32 - width) | (bits & (sign - 1))
                                                             << (24 - type.precision)) *
           float_of_bits((127 + 127 - bias) << 23);
}

SPECIALISED total sum_floats(const void *data, uint64_t count, wf_type_row type) {
    double wide = 0;
    float narrow = 0;
    if (type.bytes == sizeof wide)
        for (uint64_t i = 0; i < count; i++) wide += ((const double *)data)[i];
    else
        for (uint64_t i = 0; i < count; i++) narrow += load_float(data, i, type);
    total sum = {.type = WF_F64};
    memcpy(sum.words, &(double){type.bytes == sizeof wide ? wide : narrow}, sizeof(double));
    return sum;
}

SPECIALISED total sum_integers(const void *data, uint64_t count, wf_type_row type) {
    const bool is_signed = type.kind == WF_TYPE_SIGNED;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum +=
            is_signed ? (uint64_t)load_signed(data, i, type.bytes) : load_bits(data, i, type.bytes);
    const uint64_t sign = is_signed && sum >> 63 ? UINT64_MAX : 0;
    return (total){WF_I256, {sum, sign, sign, sign}};
}

SPECIALISED total sum_elements(const void *data, uint64_t count, wf_type_row type) {
    return type.kind == WF_TYPE_FLOATING ? sum_floats(data, count, type)
                                         : sum_integers(data, count, type);
}

/* The type of the running total: f64 for f64, f32 for other floats, and 64 bits, which wrap, for
 * integers. */
static wf_type plain_total_type(wf_type type) {
    if (wf_type_is_floating(type)) return type == WF_F64 ? WF_F64 : WF_F32;
    return wf_types[type].kind == WF_TYPE_SIGNED ? WF_I64 : WF_U64;
}

#define PLAIN_SUM_CASE(constant, name, ...)                                                        \
    case constant: return sum_elements(data, count, (wf_type_row){#name, __VA_ARGS__, true});

/* Adds the elements in order. `type` is an element type. */
static total plain_sum(const void *data, uint64_t count, wf_type type) {
    switch (type) { WF_ELEMENT_TYPES(PLAIN_SUM_CASE) }
    abort();
}

/* ---- Timing a sum of data that is already on its device -------------------------------------- */

typedef struct workload {
    const void *data; /* in host memory */
    uint64_t count;
    wf_type type;
    uint32_t threads;
} workload;

typedef struct timing {
    total result;
    double seconds; /* the median of `runs`, which follow one to warm up */
    uint32_t runs;
} timing;

enum {
    MIN_RUNS = 3,
    MAX_RUNS = 101,
    EVICTION_FACTOR = 4, /* this many times the L2 cache is read between runs */
};
static const double enough_seconds = 0.4;

/* Everything that a run may need. Only a GPU's runs use the fields from `workspace` on. */
typedef struct trial {
    const workload *job;
    wf_type result_type;
    wf_options options;
    wf_workspace *workspace;
    wf_event *start, *end;
    void *data, *result, *filler;
    uint64_t filler_bytes;
} trial;

typedef wf_status run_once(const trial *setup, total *result, double *seconds);

static int compare_doubles(const void *a, const void *b) {
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Runs once to warm up, and then for the median time. Fails if any two results differ. */
static outcome repeat(run_once *run, const trial *setup, timing *measured) {
    double times[MAX_RUNS];
    *measured = (timing){.result.type = setup->result_type};
    outcome status = check(run(setup, &measured->result, times));
    if (status) return status;

    /* An odd number of runs has a middle one. */
    uint32_t runs = 0;
    double deadline = wf_clock_seconds() + enough_seconds;
    while (runs < MIN_RUNS || runs % 2 == 0 || (runs < MAX_RUNS && wf_clock_seconds() < deadline)) {
        total again = {.type = setup->result_type};
        status = check(run(setup, &again, &times[runs++]));
        if (status) return status;
        if (!same_bits(&again, &measured->result))
            return complain(FAILED, "two runs of one sum disagree: %s, then %s",
                            digits_of(&measured->result).text, digits_of(&again).text);
    }
    qsort(times, runs, sizeof *times, compare_doubles);
    measured->seconds = times[runs / 2];
    measured->runs = runs;
    return DONE;
}

static wf_status run_plain_loop(const trial *setup, total *result, double *seconds) {
    double start = wf_clock_seconds();
    *result = plain_sum(setup->job->data, setup->job->count, setup->job->type);
    *seconds = wf_clock_seconds() - start;
    return WF_OK;
}

static wf_status run_on_cpu(const trial *setup, total *result, double *seconds) {
    const workload *job = setup->job;
    double start = wf_clock_seconds();
    wf_status status =
        wf_sum(job->data, job->count, job->type, result->words, result->type, &setup->options);
    *seconds = wf_clock_seconds() - start;
    return status;
}

static wf_status queue_sum(const trial *setup, const void *data, uint64_t count) {
    return wf_sum_async(data, count, setup->job->type, setup->result, setup->result_type,
                        setup->workspace, &setup->options);
}

/* Sums the filler first, which evicts the data from the cache and leaves no dirty lines to write
 * back. */
static wf_status run_on_gpu(const trial *setup, total *result, double *seconds) {
    wf_device *device = setup->options.device;
    uint64_t filler_count = setup->filler_bytes / wf_type_size(setup->job->type);
    wf_status status = queue_sum(setup, setup->filler, filler_count);
    if (!status) status = wf_event_record(device, setup->start, NULL);
    if (!status) status = queue_sum(setup, setup->data, setup->job->count);
    if (!status) status = wf_event_record(device, setup->end, NULL);
    if (!status) status = wf_event_seconds(device, setup->start, setup->end, seconds);
    if (!status) status = wf_workspace_check(setup->workspace, NULL);
    if (status) return status;
    return wf_copy(device, WF_FROM_DEVICE, result->words, setup->result, wf_type_size(result->type),
                   NULL);
}

static wf_status set_up_gpu(trial *setup) {
    wf_device *device = setup->options.device;
    uint64_t bytes = setup->job->count * wf_type_size(setup->job->type);
    wf_status status = wf_workspace_create(device, &setup->workspace);
    if (!status) status = wf_workspace_prepare(setup->workspace, WF_SUM, setup->job->type);
    if (!status) status = wf_event_create(device, &setup->start);
    if (!status) status = wf_event_create(device, &setup->end);
    if (!status) status = wf_alloc(device, wf_type_size(setup->result_type), &setup->result);
    if (!status) status = wf_alloc(device, bytes, &setup->data);
    if (!status) status = wf_copy(device, WF_TO_DEVICE, setup->data, setup->job->data, bytes, NULL);
    if (status || !setup->filler_bytes) return status;
    status = wf_alloc(device, setup->filler_bytes, &setup->filler);
    return status ? status : wf_fill_async(device, setup->filler, 0, setup->filler_bytes, NULL);
}

static void tear_down_gpu(const trial *setup) {
    wf_device *device = setup->options.device;
    (void)wf_stream_synchronize(device, NULL);
    (void)wf_free(device, setup->filler);
    (void)wf_free(device, setup->data);
    (void)wf_free(device, setup->result);
    if (setup->start) (void)wf_event_destroy(device, setup->start);
    if (setup->end) (void)wf_event_destroy(device, setup->end);
    wf_workspace_destroy(setup->workspace);
}

static trial plan_trial(const workload *job, wf_device *device) {
    return (trial){
        .job = job,
        .result_type = wf_type_is_floating(job->type) ? WF_F64 : WF_I256,
        .options = {.size = sizeof(wf_options), .threads = job->threads, .device = device}};
}

static outcome time_exact_sum(const workload *job, wf_device *device, timing *measured) {
    wf_device_info info = {.size = sizeof info};
    outcome status = check(wf_device_get_info(device, &info));
    if (status) return status;
    trial setup = plan_trial(job, device);
    if (info.kind == WF_DEVICE_CPU) return repeat(run_on_cpu, &setup, measured);

    if (info.kind == WF_DEVICE_CUDA)
        setup.filler_bytes = (uint64_t)EVICTION_FACTOR * info.l2_cache_bytes;
    status = check(set_up_gpu(&setup));
    if (!status) status = repeat(run_on_gpu, &setup, measured);
    tear_down_gpu(&setup);
    return status;
}

static outcome time_plain_loop(const workload *job, timing *measured) {
    trial setup = plan_trial(job, NULL);
    return repeat(run_plain_loop, &setup, measured);
}

/* ---- A row for each device ------------------------------------------------------------------- */

enum { DEFAULT_BYTES = 256 << 20, EMULATED_BYTES = 1 << 20, SEED = 1 };

typedef struct row {
    wf_device *device; /* NULL for the plain loop */
    wf_device_info info;
    uint32_t threads; /* 0 on a GPU */
    timing measured;
} row;

/* The rows are the CPU, the other devices, then the plain loop. */
typedef struct report {
    workload job;
    wf_sample_kind kind;
    row *rows;
    uint32_t row_count;
} report;

static uint64_t data_bytes(const workload *job) {
    return job->count * wf_type_size(job->type);
}

static outcome add_device(report *table, const char *id) {
    row *added = &table->rows[table->row_count++];
    return open_device(id, &added->device, &added->info);
}

static outcome add_usable_gpus(report *table, uint32_t listed) {
    outcome status = DONE;
    for (uint32_t i = 0; !status && i < listed; i++) {
        wf_device_info info = {.size = sizeof info};
        status = check(wf_device_describe(i, &info));
        if (status || info.kind != WF_DEVICE_CUDA) continue;
        if (info.problem[0])
            print_message("leaving out %s: %s", info.id, info.problem);
        else
            status = add_device(table, info.id);
    }
    return status;
}

/* The CPU always runs, so that a GPU's result has something to agree with. */
static outcome choose_rows(report *table, const settings *chosen) {
    uint32_t listed = chosen->device ? 1 : wf_device_count();
    table->rows = calloc(listed + 2, sizeof *table->rows);
    if (!table->rows) return complain(FAILED, "out of memory");
    outcome status = add_device(table, "cpu");
    if (status) return status;
    table->rows[0].threads = chosen->threads ? chosen->threads : table->rows[0].info.cores;

    if (!chosen->device)
        status = add_usable_gpus(table, listed);
    else if (strcmp(chosen->device, "cpu") != 0)
        status = add_device(table, chosen->device);
    table->rows[table->row_count++] = (row){.info = table->rows[0].info, .threads = 1};
    return status;
}

static outcome choose_workload(report *table, const settings *chosen) {
    workload *job = &table->job;
    bool emulated = table->rows[1].info.kind == WF_DEVICE_EMULATOR;
    job->type = chosen->element_type ? chosen->element_type : WF_F32;
    job->threads = chosen->threads;
    job->count = (emulated ? EMULATED_BYTES : DEFAULT_BYTES) / wf_type_size(job->type);
    if (chosen->size) job->count = chosen->size;
    if (data_bytes(job) < table->rows[0].info.memory_bytes) return DONE;
    return complain(FAILED, "%" PRIu64 " bytes of data don't fit in memory; give a smaller --size",
                    data_bytes(job));
}

static outcome measure_row(const report *table, row *each) {
    if (!each->device) return time_plain_loop(&table->job, &each->measured);
    outcome status = time_exact_sum(&table->job, each->device, &each->measured);
    const total *on_cpu = &table->rows[0].measured.result;
    if (status || same_bits(&each->measured.result, on_cpu)) return status;
    return complain(FAILED, "the devices disagree: cpu gives %s, but %s gives %s",
                    digits_of(on_cpu).text, each->info.id, digits_of(&each->measured.result).text);
}

static outcome measure(report *table) {
    workload *job = &table->job;
    size_t bytes = data_bytes(job);
    void *data = wf_pages_allocate(bytes);
    if (!data) return complain(FAILED, "cannot allocate %zu bytes: %m", bytes);
    wf_pages_prefer_huge(data, bytes); /* as NumPy does for its large arrays */
    wf_sample_fill(data, job->count, job->type, table->kind, SEED);
    job->data = data;

    outcome status = DONE;
    for (uint32_t i = 0; !status && i < table->row_count; i++)
        status = measure_row(table, &table->rows[i]);
    wf_pages_free(data, bytes);
    job->data = NULL;
    return status;
}

/* ---- Printing -------------------------------------------------------------------------------- */

static double gigabytes_per_second(const report *table, const row *each) {
    return 1e-9 * (double)data_bytes(&table->job) / each->measured.seconds;
}

static void write_row(wf_json *json, const report *table, const row *each) {
    const total *result = &each->measured.result, *exact = &table->rows[0].measured.result;
    wf_json_begin_object(json, NULL);
    wf_json_string(json, "method", each->device ? "warpfold" : "plain loop");
    wf_json_string(json, "device", each->info.id);
    wf_json_string(json, "name", each->info.name);
    wf_json_bool(json, "emulated", each->info.kind == WF_DEVICE_EMULATOR);
    if (each->threads) wf_json_unsigned(json, "threads", each->threads);
    wf_json_string(json, "dtype", wf_type_name(table->job.type));
    wf_json_string(json, "data", wf_sample_kind_name(table->kind));
    wf_json_unsigned(json, "count", table->job.count);
    wf_json_value(json, "result", result->type, result->words);
    wf_json_value(json, "exact", exact->type, exact->words);
    wf_json_double(json, "seconds", each->measured.seconds);
    wf_json_double(json, "gb_per_second", gigabytes_per_second(table, each));
    wf_json_unsigned(json, "runs", each->measured.runs);
    wf_json_end_object(json);
}

static void print_json(const report *table) {
    wf_json json = wf_json_to_file(stdout);
    wf_json_begin_rows(&json);
    for (uint32_t i = 0; i < table->row_count; i++) write_row(&json, table, &table->rows[i]);
    wf_json_end_array(&json);
}

static void print_row(const report *table, const row *each) {
    printf("%-11s %-9s %-24s %10.3f %8.2f  ", each->device ? "warpfold" : "plain loop",
           each->info.id, digits_of(&each->measured.result).text, 1e3 * each->measured.seconds,
           gigabytes_per_second(table, each));
    if (each->threads) printf("%u thread%s, ", each->threads, each->threads == 1 ? "" : "s");
    if (each->info.kind == WF_DEVICE_EMULATOR) fputs("emulated time, ", stdout);
    if (each->device)
        wf_print_text(stdout, each->info.name);
    else
        printf("adding in %s", wf_type_name(plain_total_type(table->job.type)));
    putchar('\n');
}

static void print_conclusion(const report *table) {
    const total *exact = &table->rows[0].measured.result;
    const total *plain = &table->rows[table->row_count - 1].measured.result;
    bool floating = wf_type_is_floating(exact->type);
    const double truth = floating ? wf_widen_to_double(WF_F64, exact->words) : NAN;
    printf("\nwarpfold's sum is %s%s.\n", floating ? "the exact one, rounded once to f64" : "exact",
           table->row_count > 2 ? ", with the same bits on each device" : "");
    const double error = fabs(wf_widen_to_double(WF_F64, plain->words) / truth - 1);
    if (same_bits(plain, exact))
        puts("The plain loop gets the same result on this data.");
    else if (isfinite(error))
        printf("The plain loop rounds at every step, and is off by %.1e of the sum.\n", error);
    else
        puts(truth == 0 ? "The plain loop rounds at every step." : "The plain loop overflows.");
}

static void print_table(const report *table) {
    printf("The sum of %" PRIu64 " random %s values (%s, %.4g MiB), already on each device:\n\n",
           table->job.count, wf_type_name(table->job.type), wf_sample_kind_name(table->kind),
           (double)data_bytes(&table->job) / (1 << 20));
    printf("%-11s %-9s %-24s %10s %8s\n", "method", "device", "sum", "median ms", "GB/s");
    for (uint32_t i = 0; i < table->row_count; i++) print_row(table, &table->rows[i]);
    print_conclusion(table);
}

static outcome run_bench(const settings *chosen) {
    report table = {.kind = chosen->data};
    outcome status = choose_rows(&table, chosen);
    if (!status) status = choose_workload(&table, chosen);
    if (!status) status = measure(&table);
    if (!status) (chosen->json ? print_json : print_table)(&table);
    free(table.rows);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "time the exact sum on each device, beside a plain loop",
    .description = "Sums the same random data on the CPU and on each usable GPU (or on the CPU\n"
                   "and --device), checks that the bits agree, and shows the median times beside\n"
                   "those of a plain loop. The default is 256 MiB of f32, or 1 MiB with the\n"
                   "emulator. Copying to the device is not timed.\n",
    .examples = "  warpfold bench\n"
                "  warpfold bench --dtype f64 --data wide --size 128M\n",
    .options = TAKES(OPTION_DEVICE) | TAKES(OPTION_THREADS) | TAKES(OPTION_DTYPE) |
               TAKES(OPTION_SIZE) | TAKES(OPTION_DATA),
    .run = run_bench,
};
