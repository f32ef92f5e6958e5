/* wf_atomic_add beside atomicAdd on the same type, printed as a Markdown table. */
#include "harness.cuh"
#include "warpfold_device.cuh"

namespace {

constexpr size_t COUNT = size_t{1} << 28, MOST_CELLS = 16000000;
constexpr unsigned THREADS = 256;

enum key_order { UNIFORM, POWER_LAW, SORTED };
const char *const ORDER_NAMES[] = {"uniform", "power law", "sorted"};

/* Under the power law, key k is about as likely as 1 / (k + 1). */
__global__ void make_keys(int *keys, int cells, key_order order) {
    const size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
    uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    const double unit = order == SORTED ? double(i) / COUNT : double(bits >> 11) * 0x1p-53;
    keys[i] = min(cells - 1, int(order == POWER_LAW ? pow(cells + 1.0, unit) - 1 : unit * cells));
}

template <class Element>
__global__ void add_plainly(Element *sums, const int *keys, const Element *values) {
    const size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
    atomicAdd(&sums[keys[i]], values[i]);
}

template <class Cells, class Element>
__global__ void add_exactly(Cells sums, const int *keys, const Element *values) {
    const size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
    wf_atomic_add(&sums[keys[i]], values[i]);
}

template <class Element> std::vector<Element> to_host(const Element *device, size_t count) {
    std::vector<Element> copy(count);
    check(cudaMemcpy(copy.data(), device, count * sizeof(Element), cudaMemcpyDeviceToHost));
    return copy;
}

template <class Element> struct bench {
    using cell = wf_cell<Element>;
    wf_type type;
    stopwatch &watch;
    sample values{COUNT * sizeof(Element)};
    const Element *data = (const Element *)values.device;
    int *keys = (int *)device_memory(COUNT * sizeof(int));
    Element *results = (Element *)device_memory(MOST_CELLS * sizeof(Element));
    cell *structs = (cell *)device_memory(MOST_CELLS * sizeof(cell));
    void *planar = device_memory(MOST_CELLS * sizeof(cell));

    template <class Cells> void add(Cells sums) {
        add_exactly<<<COUNT / THREADS, THREADS>>>(sums, keys, data);
    }

    /* Against the library's sum by key. */
    template <class Cells> void check_answer(Cells sums, void *memory, size_t cells) {
        const wf_array x = wf_vector(data, COUNT, type), by = wf_vector(keys, COUNT, WF_I32);
        check(wf_reduce_by_key(WF_SUM, &x, nullptr, 1, &by, cells, results, type, nullptr));
        const std::vector<Element> wanted = to_host(results, cells);
        check(cudaMemset(results, 0, cells * sizeof(Element)));
        check(cudaMemset(memory, 0, cells * sizeof(cell)));
        add(sums);
        check(wf_round_cells(sums, cells, results));
        require(to_host(results, cells) == wanted, "a cell is wrong");
    }

    void row(const char *data_name, key_order order, size_t cells) {
        const wf_planes<Element> planes(planar, cells);
        make_keys<<<COUNT / THREADS, THREADS>>>(keys, int(cells), order);
        check_answer(planes, planar, cells);
        check_answer(structs, structs, cells);
        const std::vector<double> times = watch.on_device(
            {[&] { add_plainly<<<COUNT / THREADS, THREADS>>>(results, keys, data); },
             [&] { add(planes); }, [&] { add(structs); },
             [&] { check(wf_round_cells(planes, cells, results)); }},
            3);
        printf("| %s | %s | %s | %zu | %.1f | %.1f (%.2f) | %.1f (%.2f) | %.2f |\n",
               wf_type_name(type), data_name, ORDER_NAMES[order], cells, times[0] / 1e3,
               times[1] / 1e3, times[0] / times[1], times[2] / 1e3, times[0] / times[2],
               times[3] / 1e3);
        fflush(stdout);
    }

    void run() {
        const size_t sizes[] = {100, 4096, 100000, 1000000, 4000000, MOST_CELLS};
        values.fill(type, WF_SAMPLE_NORMAL);
        for (key_order order : {UNIFORM, POWER_LAW, SORTED})
            for (size_t cells : sizes) row("normal", order, cells);

        /* Most doubles near 1 take one atomic, and all of these take two. */
        Element *stretch = (Element *)values.host.data();
        for (size_t i = 0; i < sample::STRETCH / sizeof(Element); i++) stretch[i] *= Element(1e-9);
        values.upload();
        for (size_t cells : sizes) row("normal / 10^9", UNIFORM, cells);

        for (wf_sample_kind kind : {WF_SAMPLE_WIDE, WF_SAMPLE_ANY}) {
            values.fill(type, kind);
            for (size_t cells : {4096, 1000000}) row(wf_sample_kind_name(kind), UNIFORM, cells);
        }
    }
};

} // namespace

int main() {
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, 0));
    printf("%s. Milliseconds for 2^28 additions, and in brackets atomicAdd's time over ours.\n\n"
           "| Type | Data | Keys | Cells | atomicAdd | Planes | Structs | Rounding the planes |\n"
           "|---|---|---|---|---|---|---|---|\n",
           properties.name);
    stopwatch watch;
    bench<float>{WF_F32, watch}.run();
    bench<double>{WF_F64, watch}.run();
}
