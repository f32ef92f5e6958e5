/* CUDA's vector types, with its sizes and alignments. */
#ifndef WF_EMULATOR_DEVICE_VECTORS_H
#define WF_EMULATOR_DEVICE_VECTORS_H

/* clang-format off */
#define WF_EMU_VECTOR_ELEMENTS(X) \
    X(char, signed char) X(uchar, unsigned char) X(short, short) X(ushort, unsigned short) \
    X(int, int) X(uint, unsigned) X(long, long) X(ulong, unsigned long) \
    X(longlong, long long) X(ulonglong, unsigned long long) X(float, float) X(double, double)

#define WF_EMU_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    static constexpr name##1 make_##name##1(T x) { return {x}; } \
    static constexpr name##2 make_##name##2(T x, T y) { return {x, y}; } \
    static constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    static constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
/* clang-format on */
WF_EMU_VECTOR_ELEMENTS(WF_EMU_VECTORS)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
    constexpr operator uint3() const {
        return {x, y, z};
    }
};

#endif
