#include "io/detect.h"

#include <stdint.h>
#include <string.h>

#include "io/source.h"
#include "io/state_file.h"
#include "io/utf8.h"
#include "state/saved.h"

#define AT(offset, magic) offset, magic, sizeof(magic) - 1
#define UNPACK(command) "unpack it, as in: " command " FILE | warpfold stats -"

enum {
    LENGTH_BYTES = 8,   /* of a .safetensors header's length */
    TELLING_BYTES = 64, /* so many random bytes nearly always hold a control */
};

static const char zip[] = "a zip archive, such as an .npz", text[] = "text";
static const char one_array[] = "one array is needed here, so save that as an .npy file";
static const char not_table[] = "an .npy file, or a raw binary file with --dtype, is needed here";
static const char state[] = "a saved state, not data";
static const char merge[] = "read it with: warpfold merge STATE";
static const char pickle[] = "a Python pickle";
static const char unpickle[] = "load it in Python, and save its arrays with numpy.savez";
static const char as_csv[] = "export it as CSV";
static const char as_npy[] = "save its arrays as .npy or .npz files";
static const char as_safetensors[] = "convert it to .safetensors";
static const char untar[] = "unpack it, as in: tar -xf FILE";

/* Where a line of text could start with a signature's letters, it includes the byte after them. */
static const struct signature {
    size_t offset;
    const char *magic;
    size_t length;
    wf_file_identity identity;
} signatures[] = {
    {AT(0, WF_SAVED_MAGIC), {WF_FORMAT_STATE, state, merge}},
    {AT(0, WF_STATE_SET_MAGIC), {WF_FORMAT_STATE, state, merge}},
    {AT(0, "\x93NUMPY"), {WF_FORMAT_NPY, "an .npy file", NULL}},
    {AT(0, "PK\x03\x04"), {WF_FORMAT_ZIP, zip, one_array}},
    {AT(0, "PK\x05\x06"), {WF_FORMAT_ZIP, zip, one_array}}, /* an empty one */
    {AT(0, "\x1f\x8b\x08"), {WF_FORMAT_GZIP, "a gzip file", UNPACK("zcat")}},
    {AT(0, "\xff\xfe"), {WF_FORMAT_TEXT, text, not_table}}, /* UTF-16's byte-order marks */
    {AT(0, "\xfe\xff"), {WF_FORMAT_TEXT, text, not_table}},
    {AT(0, "PK\x07\x08"), {WF_FORMAT_FOREIGN, "a part of a split zip archive", "unpack it first"}},
    {AT(4, "1AY&SY"), {WF_FORMAT_FOREIGN, "a bzip2 file", UNPACK("bzcat")}},
    {AT(0, "\3757zXZ\0"), {WF_FORMAT_FOREIGN, "an xz file", UNPACK("xzcat")}},
    {AT(0, "\x28\xb5\x2f\xfd"), {WF_FORMAT_FOREIGN, "a Zstandard file", UNPACK("zstdcat")}},
    {AT(0, "\x04\x22\x4d\x18"), {WF_FORMAT_FOREIGN, "an LZ4 file", UNPACK("lz4cat")}},
    {AT(0, "\x1f\x9d\x90"), {WF_FORMAT_FOREIGN, "a compressed .Z file", UNPACK("zcat")}},
    {AT(0, "7z\xbc\xaf\x27\x1c"), {WF_FORMAT_FOREIGN, "a 7-Zip archive", "unpack it first"}},
    {AT(0, "Rar!\x1a\x07"), {WF_FORMAT_FOREIGN, "a RAR archive", "unpack it first"}},
    {AT(257, "ustar\0"), {WF_FORMAT_FOREIGN, "a tar archive", untar}},
    {AT(257, "ustar  \0"), {WF_FORMAT_FOREIGN, "a tar archive", untar}},
    {AT(0, "\xd0\xcf\x11\xe0\xa1\xb1"),
     {WF_FORMAT_FOREIGN, "an Office document, such as an Excel .xls workbook", as_csv}},
    {AT(0, "PAR1\x15"), {WF_FORMAT_FOREIGN, "a Parquet file", as_csv}},
    {AT(0, "ARROW1\0"), {WF_FORMAT_FOREIGN, "an Arrow or Feather file", as_csv}},
    {AT(0, "SQLite format 3\0"), {WF_FORMAT_FOREIGN, "an SQLite database", as_csv}},
    {AT(0, "\x89HDF\r\n"), {WF_FORMAT_FOREIGN, "an HDF5 or NetCDF-4 file", as_npy}},
    {AT(0, "CDF\x01"), {WF_FORMAT_FOREIGN, "a NetCDF file", as_npy}},
    {AT(0, "CDF\x02"), {WF_FORMAT_FOREIGN, "a NetCDF file", as_npy}},
    {AT(0, "MATLAB 5.0 MAT-file"), {WF_FORMAT_FOREIGN, "a MATLAB file", as_npy}},
    {AT(0, "MATLAB 7.3 MAT-file"), {WF_FORMAT_FOREIGN, "a MATLAB file", as_npy}},
    {AT(0, "GGUF\x03\0"), {WF_FORMAT_FOREIGN, "a GGUF model", as_safetensors}},
    {AT(0, "\x80\x02\x8a\x0a\x6c\xfc"),
     {WF_FORMAT_FOREIGN, "a PyTorch checkpoint", as_safetensors}},
    {AT(0, "\200\2cnumpy"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\200\3cnumpy"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\x80\x04\x95"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\x80\x05\x95"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\x80\x02"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\x80\x03"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\x80\x04"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "\x80\x05"), {WF_FORMAT_FOREIGN, pickle, unpickle}},
    {AT(0, "version https://git-lfs"),
     {WF_FORMAT_FOREIGN, "a Git LFS pointer", "fetch the real file with: git lfs pull"}},
};

static const struct signature *find_signature(const unsigned char *head, size_t size) {
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (size >= signatures[i].offset + signatures[i].length &&
            memcmp(head + signatures[i].offset, signatures[i].magic, signatures[i].length) == 0)
            return &signatures[i];
    return NULL;
}

/* The header's length, whose high half is 0, and then a JSON object. The low half can look like
 * any other signature. */
static bool starts_as_safetensors(const unsigned char *head, size_t size) {
    if (size <= LENGTH_BYTES || memcmp(head + LENGTH_BYTES / 2, "\0\0\0\0", 4) != 0) return false;
    size_t at = LENGTH_BYTES;
    while (at < size && head[at] && strchr(" \t\r\n", head[at])) at++;
    return at < size ? head[at] == '{' : size == WF_SOURCE_HEAD_BYTES;
}

/* How many bytes of each sort some text has. */
typedef struct census {
    size_t controls, strays; /* controls that aren't white space; bytes that aren't UTF-8 */
    size_t digits, letters, separators, line_ends;
} census;

static census take_census(const unsigned char *head, size_t size) {
    census found = {0};
    for (size_t i = 0; i < size;) {
        uint32_t code;
        const unsigned char byte = head[i];
        const size_t length = wf_decode_utf8(head + i, size - i, &code);
        found.controls += byte < '\t' || (byte > '\r' && byte < ' ');
        found.strays += length == 0;
        found.digits += byte >= '0' && byte <= '9';
        found.letters += byte >= 'A' && (byte | 0x20) != 'e';
        found.separators += byte && strchr(" \t,;", byte);
        found.line_ends += byte == '\n' || byte == '\r';
        i += length ? length : 1;
    }
    return found;
}

/* Of random bytes, a tenth are controls and nearly half are strays. */
static bool looks_like_text(const unsigned char *head, size_t size) {
    const census found = take_census(head, size);
    /* Words in a code page such as Cyrillic or Shift JIS are all strays. */
    if (found.line_ends && !found.controls && size >= TELLING_BYTES) return true;
    return found.controls <= (found.line_ends ? 1 + size / 64 : 0) && found.controls <= size / 12 &&
           found.strays <= size / (found.line_ends && found.digits && !found.controls ? 1 : 3);
}

const wf_file_identity *wf_identify(const unsigned char *head, size_t size) {
    static const wf_file_identity empty = {.format = WF_FORMAT_EMPTY},
                                  unknown = {.format = WF_FORMAT_UNKNOWN},
                                  plain_text = {WF_FORMAT_TEXT, text, not_table},
                                  tensors = {WF_FORMAT_SAFETENSORS, "a .safetensors file",
                                             one_array};
    if (size == 0) return &empty;
    const struct signature *found = find_signature(head, size);
    const bool is_ours = found && (found->identity.format == WF_FORMAT_STATE ||
                                   found->identity.format == WF_FORMAT_NPY);
    if (!is_ours && starts_as_safetensors(head, size)) return &tensors;
    if (found) return &found->identity;
    return looks_like_text(head, size) ? &plain_text : &unknown;
}

/* The pixels of a dull image are all printable too, but don't make lines of numbers. */
static bool is_surely_text(const unsigned char *head, size_t size, size_t element_bytes) {
    const census found = take_census(head, size);
    if (found.controls || (found.strays && size < TELLING_BYTES)) return false;
    if (found.digits && (found.line_ends || (found.separators && !found.letters))) return true;
    return element_bytes > 1 && size >= TELLING_BYTES && found.separators && !found.strays;
}

static bool is_surely_utf16(const unsigned char *head, size_t size) {
    unsigned char narrow[WF_SOURCE_HEAD_BYTES / 2];
    const size_t low = head[0] == 0xfe; /* which byte of a unit */
    size_t count = 0;
    for (size_t at = 2; at + 2 <= size && count < sizeof narrow; at += 2)
        narrow[count++] = head[at + !low] || head[at + low] > '~' ? 'x' : head[at + low];
    return is_surely_text(narrow, count, 1);
}

bool wf_could_be_raw(const unsigned char *head, size_t size, size_t element_bytes) {
    const struct signature *found = find_signature(head, size);
    switch (wf_detect_format(head, size)) {
    case WF_FORMAT_SAFETENSORS: {
        uint64_t length;
        memcpy(&length, head, sizeof length);
        const size_t seen = length < size - LENGTH_BYTES ? length : size - LENGTH_BYTES;
        return length < 2 || take_census(head + LENGTH_BYTES, seen).controls;
    }
    case WF_FORMAT_TEXT:
        return !(found ? is_surely_utf16(head, size) : is_surely_text(head, size, element_bytes));
    default: return !found || found->length <= 2;
    }
}
