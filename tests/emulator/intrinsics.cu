/* Kernels for what a thread does on its own. `one` is 1, which the compiler mustn't know. */
#include "check.cuh"

extern "C" __global__ void bits(outcome *result, unsigned one) {
    unsigned low = 0x33221100 * one, high = 0xf7665544;
    CHECK(__clz(one - 1) == 32 && __clz(one) == 31 && __clz(-1) == 0);
    CHECK(__clzll(one - 1) == 64 && __clzll(1LL << 40 * one) == 23);
    CHECK(__ffs(one - 1) == 0 && __ffs(low) == 9 && __ffsll(1LL << 40 * one) == 41);
    CHECK(__popc(low) == 8 && __popcll(~0ULL << one) == 63);
    CHECK(__brev(low) == 0x008844cc && __brevll(6 * one) == 3ULL << 61);
    CHECK(__byte_perm(low, high, 0x7142) == 0xf7114422);
    CHECK(__funnelshift_l(low, high, 40) == 0x66554433 && __funnelshift_lc(low, high, 40) == low);
    CHECK(__funnelshift_r(low, high, 40) == 0x44332211 && __funnelshift_rc(low, high, 40) == high);
    CHECK(__funnelshift_l(low, high, 0) == high && __funnelshift_r(low, high, 0) == low);
    CHECK(__float_as_uint(one) == 0x3f800000 && __uint_as_float(one << 30) == 2);
    CHECK(__float_as_int(-2.0F * one) == -0x40000000 && __int_as_float(one << 30) == 2);
    CHECK(__double_as_longlong(2 * one) == 1LL << 62 && __longlong_as_double(1LL << 62) == 2);
    double joined = __hiloint2double(0x43300000, -int(one));
    CHECK(joined == 0x1p52 + 0xffffffff);
    CHECK(__double2hiint(joined) == 0x43300000 && __double2loint(joined) == -1);
}

extern "C" __global__ void products(outcome *result, unsigned one) {
    unsigned a = 0xff800201 * one, b = 0x03ff04fe;
    CHECK(__dp4a(a, b, 5U) == 5 + 254 + 2 * 4 + 128 * 255 + 255 * 3);
    CHECK(__dp4a(int(a), int(b), 5) == 5 - 2 + 2 * 4 + 128 - 3);
    CHECK(__dp2a_lo(a, b, 5U) == 5 + 0x201 * 254 + 0xff80 * 4);
    CHECK(__dp2a_lo(int(a), int(b), 5) == 5 - 0x201 * 2 - 128 * 4);
    CHECK(__dp2a_hi(a, b, 5U) == 5 + 0x201 * 255 + 0xff80 * 3);
    CHECK(__dp2a_hi(int(a), int(b), 5) == 5 - 0x201 - 128 * 3);
    CHECK(__umulhi(0 - one, ~0U) == ~1U && __mulhi(-int(one), 5) == -1);
    CHECK(__umul64hi(0ULL - one, ~0ULL) == ~1ULL && __mul64hi(0LL - one, 5) == -1);
    float near = one + 0x1p-20F;
    CHECK(fmaf(near, near, -(1 + 0x1p-19F)) == 0x1p-40F && near * near - (1 + 0x1p-19F) == 0);
    CHECK(fma(one + 0x1p-40, one - 0x1p-40, -1.0) == -0x1p-80);
}

extern "C" __global__ void extremes(outcome *result, unsigned one) {
    float nan = __uint_as_float(0x7fc00000 * one), zero = one - 1;
    CHECK(min(-int(one), 1) == -1 && max(-int(one), 1) == 1 && min(-1, one) == 1);
    CHECK(max(1LL << 40 * one, -1LL) == 1LL << 40 && max(0ULL - one, 1ULL) == ~0ULL);
    CHECK(min(nan, 2.0F) == 2 && min(2.0F, nan) == 2 && max(nan, 2.0F) == 2 && max(2.0F, nan) == 2);
    CHECK(__float_as_int(min(zero, -zero)) < 0 && __float_as_int(max(-zero, zero)) == 0);
}

extern "C" __global__ void conversions(outcome *result, unsigned one) {
    double half = 2.5 * one, huge = 1e30 * one;
    CHECK(__double2ll_rn(half) == 2 && __double2ll_rn(half + 1) == 4);
    CHECK(__double2int_rz(-half) == -2 && __double2int_rd(-half) == -3);
    CHECK(__double2int_ru(half) == 3 && __float2int_rn(float(-half)) == -2);
    CHECK(__double2ll_rn(huge) == 0x7fffffffffffffff && __double2ull_rn(huge) == ~0ULL);
    CHECK(__float2int_rz(float(-huge)) == -0x7fffffff - 1 && __double2uint_rn(-half) == 0);
    CHECK(__float2int_rn(__uint_as_float(0x7fc00000 * one)) == 0);
    CHECK(__double2ll_rn(__hiloint2double(0x7ff80000 * one, 0)) == -0x7fffffffffffffff - 1);
    CHECK(__ll2double_rn((1LL << 53) + one) == 0x1p53 && __uint2float_rn(0 - one) == 0x1p32F);
}

static_assert(alignof(char2) == 2 && alignof(uchar4) == 4 && alignof(short4) == 8);
static_assert(alignof(float2) == 8 && alignof(float3) == 4 && alignof(uint4) == 16);
static_assert(alignof(double2) == 16 && alignof(ulonglong2) == 16 && sizeof(int3) == 12);

extern "C" __global__ void vectors(outcome *result, unsigned one, uint4 *scratch) {
    __stcg(scratch, make_uint4(one, 2, 3, 4));
    uint4 all = __ldcg(scratch);
    uint2 half = __ldcs(reinterpret_cast<uint2 *>(scratch) + 1);
    CHECK(all.x == 1 && all.y == 2 && all.z == 3 && all.w == 4 && half.x == 3 && half.y == 4);
}

/* Each line also checks what the line before it stored. */
extern "C" __global__ void atomics(outcome *result, unsigned one, unsigned *scratch) {
    *scratch = one;
    CHECK(atomicSub(scratch, 2) == 1);
    CHECK(atomicMin(scratch, 12) == ~0U);
    CHECK(atomicAnd(scratch, 6) == 12);
    CHECK(atomicOr(scratch, 5) == 4);
    CHECK(atomicXor(scratch, 3) == 5);
    CHECK(atomicCAS(scratch, 5, 9) == 6);
    CHECK(atomicCAS(scratch, 6, 9) == 6);
    CHECK(atomicInc(scratch, 10) == 9);
    CHECK(atomicInc(scratch, 10) == 10);
    CHECK(atomicDec(scratch, 7) == 0);
    CHECK(atomicDec(scratch, 7) == 7);
    CHECK(atomicDec(scratch, 3) == 6);
    int *as_signed = reinterpret_cast<int *>(scratch);
    CHECK(atomicMin(as_signed, -5) == 3);
    CHECK(atomicMax(as_signed, 2) == -5);
    CHECK(atomicExch(as_signed, 0x3f800000) == 2);
    CHECK(atomicAdd(reinterpret_cast<float *>(scratch), 0.5F) == 1);
    CHECK(atomicExch(reinterpret_cast<float *>(scratch), 0) == 1.5F);
}

struct counters {
    unsigned long long wide;
    long long lowest;
    double real;
    unsigned blocks;
};

/* Starts from zeros. The last block to finish checks the others' work. */
extern "C" __global__ void contend(outcome *result, unsigned one, counters *shared) {
    for (int turn = 0; turn < 100; turn++) {
        atomicAdd(&shared->wide, 1ULL << 32 * one);
        atomicAdd(&shared->real, 0.25);
        atomicMin(&shared->lowest, -(long long)blockIdx.x);
    }
    __threadfence();
    __syncthreads();
    if (threadIdx.x != 0 || atomicAdd(&shared->blocks, 1) != gridDim.x - 1) return;
    __threadfence();
    unsigned long long turns = 100ULL * gridDim.x * blockDim.x;
    CHECK(__ldcg(&shared->wide) == turns << 32 && __ldcg(&shared->real) == 0.25 * turns);
    CHECK(__ldcg(&shared->lowest) == 1LL - gridDim.x);
}

/* Nine sums for each pair of values: up, down and toward zero; as doubles, as floats, and fused
 * with a product. */
extern "C" __global__ void directed_sums(double *sums, const double *values) {
    double a = values[blockIdx.x], b = values[threadIdx.x];
    sums += 9 * (blockIdx.x * blockDim.x + threadIdx.x);
    sums[0] = __dadd_ru(a, b);
    sums[1] = __dadd_rd(a, b);
    sums[2] = __dadd_rz(a, b);
    sums[3] = __fadd_ru(float(a), float(b));
    sums[4] = __fadd_rd(float(a), float(b));
    sums[5] = __fadd_rz(float(a), float(b));
    sums[6] = __fma_ru(a, 0.1, b);
    sums[7] = __fma_rd(a, 0.1, b);
    sums[8] = __fma_rz(a, 0.1, b);
}
