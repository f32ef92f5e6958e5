#include "io/input.h"

#include <string.h>

#include "io/detect.h"

/* Takes the suffix off the name's length, if it has that suffix. */
static bool strip(const char *name, size_t *length, const char *suffix) {
    const size_t size = strlen(suffix);
    if (*length < size || strncasecmp(name + *length - size, suffix, size) != 0) return false;
    *length -= size;
    return true;
}

bool wf_refuse_format(const wf_source *source, wf_error *error) {
    const wf_file_identity *identity = wf_identify(source->head, source->head_size);
    if (identity->format == WF_FORMAT_EMPTY) return wf_refuse(error, "the file is empty");
    if (identity->format == WF_FORMAT_UNKNOWN)
        return wf_refuse(error, "this is not an .npy file, an archive or UTF-8 text; if it holds "
                                "raw elements, give their type with --dtype, and if it is other "
                                "text, such as UTF-16LE, name that with --encoding");
    return wf_refuse(error, "this %s %s; %s", source->inflater ? "gzip file holds" : "is",
                     identity->name, identity->advice);
}

bool wf_check_raw(const wf_source *source, wf_type type, wf_error *error) {
    const wf_file_identity *identity = wf_identify(source->head, source->head_size);
    if (identity->format == WF_FORMAT_NPY ||
        wf_could_be_raw(source->head, source->head_size, wf_type_size(type)))
        return true;
    const bool is_readable =
        identity->format != WF_FORMAT_FOREIGN && identity->format != WF_FORMAT_GZIP;
    return wf_refuse(error,
                     "--dtype is for raw elements, but this %s %s; %s (if it only starts like "
                     "that, add --raw)",
                     source->inflater ? "gzip file holds" : "is", identity->name,
                     is_readable ? "leave --dtype out" : identity->advice);
}

bool wf_input_open(wf_source *source, const char *path, const char *name, wf_type stated_type,
                   wf_input_kind *kind, wf_error *error) {
    size_t length = strlen(name);
    const bool may_inflate = !stated_type || strip(name, &length, ".gz");
    if (!(may_inflate ? wf_source_open : wf_source_open_plain)(source, path, error)) return false;

    const wf_file_format format = wf_detect_format(source->head, source->head_size);
    *kind = WF_INPUT_ARRAY;
    switch (format) {
    case WF_FORMAT_NPY: return true;
    case WF_FORMAT_STATE: break;
    case WF_FORMAT_ZIP:
    case WF_FORMAT_SAFETENSORS:
        if (!stated_type || strip(name, &length, format == WF_FORMAT_ZIP ? ".npz" : ".safetensors"))
            *kind = WF_INPUT_ARCHIVE;
        return true;
    case WF_FORMAT_GZIP:
    case WF_FORMAT_FOREIGN:
        if (stated_type) return true;
        break;
    default:
        if (!stated_type) *kind = WF_INPUT_OTHER;
        return true;
    }
    (void)wf_refuse_format(source, error);
    wf_source_close(source);
    return false;
}
