/* Chooses a file's format from its first bytes, and refuses the formats that are known but can't be
 * read, with advice on how to convert them. A file's name matters only under --dtype. It also keeps
 * a file of one format from being overwritten with another. */
#include "io/format.h"

#include <strings.h>

#define FORMAT_ADDRESS(name) &wf_##name##_format,
static const wf_file_format *const formats[] = {WF_FILE_FORMATS(FORMAT_ADDRESS) NULL};

/* ---- Formats that have no reader ------------------------------------------------------------- */

#define AT(offset, magic) offset, magic, sizeof(magic) - 1
#define UNPACK(command) "unpack it, as in: " command " FILE | warpfold stats -"

static const char pickle[] = "a Python pickle";
static const char unpickle[] = "load it in Python, and save its arrays with numpy.savez";
static const char as_csv[] = "export it as CSV";
static const char as_npy[] = "save its arrays as .npy or .npz files";
static const char as_safetensors[] = "convert it to .safetensors";
static const char untar[] = "unpack it, as in: tar -xf FILE";

/* Where a line of text could start with a signature's letters, it includes the byte after them. */
static const struct foreign_format {
    size_t offset;
    const char *magic;
    size_t length;
    const char *name, *advice;
} foreign_formats[] = {
    /* First, for is_gzip. One layer of it is inflated, so it is refused only within another. */
    {AT(0, "\x1f\x8b\x08"), "a gzip file", UNPACK("zcat")},
    {AT(0, "PK\x07\x08"), "a part of a split zip archive", "unpack it first"},
    {AT(4, "1AY&SY"), "a bzip2 file", UNPACK("bzcat")},
    {AT(0, "\3757zXZ\0"), "an xz file", UNPACK("xzcat")},
    {AT(0, "\x28\xb5\x2f\xfd"), "a Zstandard file", UNPACK("zstdcat")},
    {AT(0, "\x04\x22\x4d\x18"), "an LZ4 file", UNPACK("lz4cat")},
    {AT(0, "\x1f\x9d\x90"), "a compressed .Z file", UNPACK("zcat")},
    {AT(0, "7z\xbc\xaf\x27\x1c"), "a 7-Zip archive", "unpack it first"},
    {AT(0, "Rar!\x1a\x07"), "a RAR archive", "unpack it first"},
    {AT(257, "ustar\0"), "a tar archive", untar},
    {AT(257, "ustar  \0"), "a tar archive", untar},
    {AT(0, "\xd0\xcf\x11\xe0\xa1\xb1"), "an Office document, such as an Excel .xls workbook",
     as_csv},
    {AT(0, "PAR1\x15"), "a Parquet file", as_csv},
    {AT(0, "ARROW1\0"), "an Arrow or Feather file", as_csv},
    {AT(0, "SQLite format 3\0"), "an SQLite database", as_csv},
    {AT(0, "\x89HDF\r\n"), "an HDF5 or NetCDF-4 file", as_npy},
    {AT(0, "CDF\x01"), "a NetCDF file", as_npy},
    {AT(0, "CDF\x02"), "a NetCDF file", as_npy},
    {AT(0, "MATLAB 5.0 MAT-file"), "a MATLAB file", as_npy},
    {AT(0, "MATLAB 7.3 MAT-file"), "a MATLAB file", as_npy},
    {AT(0, "GGUF\x03\0"), "a GGUF model", as_safetensors},
    {AT(0, "\x80\x02\x8a\x0a\x6c\xfc"), "a PyTorch checkpoint", as_safetensors},
    {AT(0, "\200\2cnumpy"), pickle, unpickle},
    {AT(0, "\200\3cnumpy"), pickle, unpickle},
    {AT(0, "\x80\x04\x95"), pickle, unpickle},
    {AT(0, "\x80\x05\x95"), pickle, unpickle},
    {AT(0, "\x80\x02"), pickle, unpickle},
    {AT(0, "\x80\x03"), pickle, unpickle},
    {AT(0, "\x80\x04"), pickle, unpickle},
    {AT(0, "\x80\x05"), pickle, unpickle},
    {AT(0, "version https://git-lfs"), "a Git LFS pointer",
     "fetch the real file with: git lfs pull"},
};

static const struct foreign_format *find_foreign(const unsigned char *head, size_t size) {
    for (size_t i = 0; i < sizeof foreign_formats / sizeof *foreign_formats; i++) {
        const struct foreign_format *each = &foreign_formats[i];
        if (size >= each->offset &&
            wf_match_signature(head + each->offset, size - each->offset, each->magic, each->length))
            return each;
    }
    return NULL;
}

/* ---- Identifying a file ---------------------------------------------------------------------- */

/* At most one of the two is set. Neither is for a file that is empty or unknown. */
typedef struct identity {
    const wf_file_format *format;
    const struct foreign_format *foreign;
} identity;

static identity identify(const unsigned char *head, size_t size) {
    const wf_file_format *guess = NULL;
    for (const wf_file_format *const *each = formats; size > 0 && *each; each++) {
        const wf_match match = (*each)->probe ? (*each)->probe(head, size) : WF_NO_MATCH;
        if (match == WF_HAS_SIGNATURE) return (identity){.format = *each};
        if (match == WF_LOOKS_ALIKE && !guess) guess = *each;
    }
    const struct foreign_format *foreign = find_foreign(head, size);
    return (identity){foreign ? NULL : guess, foreign};
}

const wf_file_format *wf_identify(const unsigned char *head, size_t size) {
    return identify(head, size).format;
}

static identity identify_source(const wf_source *source) {
    return identify(source->head, source->head_size);
}

/* NULL for a file that is empty or unknown. */
static const char *name_of(identity found) {
    return found.format ? found.format->name : found.foreign ? found.foreign->name : NULL;
}

static bool is_gzip(const wf_source *source) {
    return identify_source(source).foreign == foreign_formats;
}

/* ---- Choosing its reader --------------------------------------------------------------------- */

/* Takes the suffix off the name's length, if it has that suffix. */
static bool strip(const char *name, size_t *length, const char *suffix) {
    const size_t size = strlen(suffix);
    if (*length < size || strncasecmp(name + *length - size, suffix, size) != 0) return false;
    *length -= size;
    return true;
}

/* What follows "this" in a message that says what a file is. */
static const char *verb_for(const wf_data_file *file) {
    return file->source.inflater ? "gzip file holds" : "is";
}

/* Of a file that is neither known nor plainly text, the library says that it is no state. */
static bool choose_for_states(wf_data_file *file, identity found, wf_error *error) {
    file->format = &wf_state_format;
    return found.format == file->format || !name_of(found) ||
           wf_refuse(error,
                     "this is %s, not a saved state; make one with: warpfold stats FILE "
                     "--save STATE",
                     name_of(found));
}

/* A signature of two bytes turns up by chance, but a longer one doesn't. */
static bool could_be_raw(const wf_data_file *file, identity found) {
    if (!found.format) return !found.foreign || found.foreign->length <= 2;
    return found.format->could_be_raw &&
           found.format->could_be_raw(file->source.head, file->source.head_size,
                                      wf_type_size(file->options->stated_type));
}

/* Raw elements can start with any bytes, so under --dtype a file is read in another format only if
 * its name agrees, and is refused if it is plainly of another. `length` is the name's. */
static bool choose_with_type(wf_data_file *file, identity found, size_t length, wf_error *error) {
    const wf_file_format *format = found.format;
    if (format &&
        (format->is_never_raw || (format->suffix && strip(file->name, &length, format->suffix)))) {
        file->format = format;
        return true;
    }
    file->format = &wf_raw_format;
    return file->options->is_raw || could_be_raw(file, found) ||
           wf_refuse(error,
                     "--dtype is for raw elements, but this %s %s; %s (if it only starts like "
                     "that, add --raw)",
                     verb_for(file), name_of(found),
                     found.foreign ? found.foreign->advice : "leave --dtype out");
}

/* No bytes are a table of no rows, unless they are what is left of a binary file. */
static bool is_unmarked_text(const wf_data_file *file) {
    if (!file->is_empty) return file->options->text.encoding;
    for (const wf_file_format *const *each = formats; *each; each++)
        if ((*each)->suffix && strstr(file->name, (*each)->suffix)) return false;
    return true;
}

bool wf_detect_format(wf_data_file *file, wf_error *error) {
    const wf_open_options *options = file->options;
    wf_source *source = &file->source;
    size_t length = strlen(file->name);
    const bool may_inflate = !options->stated_type || strip(file->name, &length, ".gz");
    if (!wf_source_open(source, file->path, options->progress, error) ||
        (may_inflate && is_gzip(source) && !wf_inflate_gzip(source, error)))
        return false;
    file->owns_source = true;
    file->is_empty = source->head_size == 0;

    const identity found = identify_source(source);
    if (options->wants_states) return choose_for_states(file, found, error);
    if (found.format && found.format->states)
        return wf_refuse(error, "this %s %s; read it with: warpfold merge STATE", verb_for(file),
                         found.format->name);
    if (options->stated_type) return choose_with_type(file, found, length, error);
    if (found.foreign)
        return wf_refuse(error, "this %s %s; %s", verb_for(file), found.foreign->name,
                         found.foreign->advice);
    file->format = found.format             ? found.format
                   : is_unmarked_text(file) ? &wf_csv_format
                                            : &wf_raw_format;
    return true;
}

/* ---- Raw elements ---------------------------------------------------------------------------- */

static wf_reader *read_raw(wf_data_file *file, const wf_column *column,
                           const wf_reader_options *options, wf_error *error) {
    (void)column;
    const wf_array_info info = {.type = file->options->stated_type,
                                .rank = 1,
                                .shape = {WF_UNKNOWN_COUNT},
                                .count = WF_UNKNOWN_COUNT};
    if (info.type) return wf_reader_open(wf_take_source(file), &info, options, error);
    wf_error_set(error, WF_BAD_INPUT, "%s",
                 file->is_empty ? "the file is empty"
                                : "this is not an .npy file, an archive or UTF-8 text; if it holds "
                                  "raw elements, give their type with --dtype, and if it is other "
                                  "text, such as UTF-16LE, name that with --encoding");
    return NULL;
}

/* What a file is taken for if it is nothing else. */
const wf_file_format wf_raw_format = {.name = "raw elements", .read_array = read_raw};

/* ---- Overwriting a file ---------------------------------------------------------------------- */

static bool explain_replacement(wf_replace_failure failure, wf_error *error) {
    switch (failure) {
    case WF_REPLACE_OK: break;
    case WF_REPLACE_NOT_REGULAR:
        return wf_refuse(error, "cannot write: this is not a regular file");
    case WF_REPLACE_WRITE: return wf_refuse(error, "cannot write: %m");
    case WF_REPLACE_FOLDER: return wf_refuse(error, "cannot write in its folder: %m");
    case WF_REPLACE_RENAME: return wf_refuse(error, "cannot replace: %m");
    }
    return true;
}

bool wf_check_overwrite(const char *path, const wf_file_format *format, const char *what,
                        wf_error *error) {
    if (!explain_replacement(wf_file_check_replace(path), error)) return false;
    if (!wf_path_allows(path, WF_EXISTS)) return true;
    wf_source source;
    if (!wf_source_open(&source, path, NULL, error)) return false;
    const identity found = identify_source(&source);
    wf_source_close(&source);
    return found.format == format || source.head_size == 0 ||
           wf_refuse(error,
                     "this is %s, which %s must not overwrite; remove it first, or give "
                     "another name",
                     name_of(found) ? name_of(found) : "some other file, perhaps of raw elements",
                     what);
}

bool wf_replace(const char *path, const wf_byte_range *pieces, size_t count, wf_error *error) {
    return explain_replacement(wf_file_replace(path, pieces, count), error);
}
