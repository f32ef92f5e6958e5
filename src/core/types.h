/* The table of types. Every layer reads it, the build does too, and bindings do through
 * wf_type_describe. */
#ifndef WF_CORE_TYPES_H
#define WF_CORE_TYPES_H

#include "core/spec.h"
#include "warpfold.h"

/* X(constant, name, bytes, kind, precision, exponent bits). A constant of warpfold.h that has no
 * row here doesn't compile. Kernels are built for each row of this first list. */
#define WF_ELEMENT_TYPES(X)                                                                        \
    X(WF_I8, i8, 1, WF_TYPE_SIGNED, 0, 0)                                                          \
    X(WF_I16, i16, 2, WF_TYPE_SIGNED, 0, 0)                                                        \
    X(WF_I32, i32, 4, WF_TYPE_SIGNED, 0, 0)                                                        \
    X(WF_I64, i64, 8, WF_TYPE_SIGNED, 0, 0)                                                        \
    X(WF_U8, u8, 1, WF_TYPE_UNSIGNED, 0, 0)                                                        \
    X(WF_U16, u16, 2, WF_TYPE_UNSIGNED, 0, 0)                                                      \
    X(WF_U32, u32, 4, WF_TYPE_UNSIGNED, 0, 0)                                                      \
    X(WF_U64, u64, 8, WF_TYPE_UNSIGNED, 0, 0)                                                      \
    X(WF_F16, f16, 2, WF_TYPE_FLOATING, 11, 5)                                                     \
    X(WF_BF16, bf16, 2, WF_TYPE_FLOATING, 8, 8)                                                    \
    X(WF_F32, f32, 4, WF_TYPE_FLOATING, 24, 8)                                                     \
    X(WF_F64, f64, 8, WF_TYPE_FLOATING, 53, 11)

/* These have no kernels: two are for results only, and bools are read as u8. */
#define WF_OTHER_TYPES(X)                                                                          \
    X(WF_I128, i128, 16, WF_TYPE_SIGNED, 0, 0)                                                     \
    X(WF_I256, i256, 32, WF_TYPE_SIGNED, 0, 0)                                                     \
    X(WF_BOOL, bool, 1, WF_TYPE_BOOLEAN, 0, 0)

typedef struct wf_type_row {
    const char *name;
    uint32_t bytes;
    enum wf_type_kind kind;
    uint32_t precision, exponent_bits; /* of a floating type, else 0 */
    bool has_kernels;
} wf_type_row;

/* Types are numbered from 1 to WF_TYPE_END - 1. */
#define WF_TYPE_SLOT(constant, ...) constant##_SLOT,
enum { WF_NO_TYPE, WF_ELEMENT_TYPES(WF_TYPE_SLOT) WF_OTHER_TYPES(WF_TYPE_SLOT) WF_TYPE_END };

extern const wf_type_row wf_types[WF_TYPE_END];

static inline bool wf_is_type(wf_type type) {
    return type > WF_NO_TYPE && type < WF_TYPE_END;
}

static inline bool wf_type_is_element(wf_type type) {
    return wf_is_type(type) && wf_types[type].has_kernels;
}

static inline bool wf_type_is_floating(wf_type type) {
    return wf_is_type(type) && wf_types[type].kind == WF_TYPE_FLOATING;
}

/* The element type whose kernels read a caller's type. */
static inline wf_type wf_type_stored(wf_type type) {
    return type == WF_BOOL ? WF_U8 : type;
}

static inline wf_format wf_format_of(wf_type type) {
    const wf_type_row *row = &wf_types[type];
    const wf_format format = {(int32_t)row->bytes, (int32_t)row->precision,
                              row->kind != WF_TYPE_UNSIGNED};
    return format;
}

/* 0 if no type has that name. */
wf_type wf_type_named(const char *name);
/* The element type of that kind and size, or 0. Of floating types, the most precise. */
wf_type wf_type_of_kind(enum wf_type_kind kind, uint32_t bytes);

/* The first element type after `type`, or 0 after the last. 0 gives the first. */
wf_type wf_next_element_type(wf_type type);

#endif
