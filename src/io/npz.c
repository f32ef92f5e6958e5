/* NumPy's .npz files: zip archives of .npy files. */
#include <fnmatch.h>
#include <string.h>

#include "io/detect.h"
#include "io/entry.h"
#include "io/npy.h"

static const char not_npy[] = "it is not an .npy file";

/* Other formats that are zip archives, by a member that gives each away. */
static const struct {
    const char *pattern, *message;
} disguises[] = {
    {"xl/workbook.*", "this is an Excel workbook; export the sheet as CSV"},
    {"content.xml",
     "this is an OpenDocument file, such as an .ods workbook; export the sheet as CSV"},
    {"*/data.pkl", "this is a PyTorch checkpoint, which is a pickle in a zip archive; convert it "
                   "with: safetensors.torch.save_file(torch.load(FILE), OUTPUT)"},
    {"model.weights.h5", "this is a Keras model; save its weights with numpy.savez"},
};

static bool refuse_other_zip(const wf_entries *entries, wf_error *error) {
    for (size_t k = 0; k < sizeof disguises / sizeof *disguises; k++)
        for (uint32_t i = 0; i < entries->count; i++)
            if (fnmatch(disguises[k].pattern, entries->items[i].member.name, 0) == 0)
                return wf_refuse(error, "%s", disguises[k].message);
    return wf_refuse(error,
                     "this zip archive holds no .npy files, but '%.200s'%s; unzip it, as in: "
                     "unzip -p FILE MEMBER | warpfold stats -",
                     entries->items[0].member.name, entries->count > 1 ? " and more" : "");
}

static bool strip_suffix(wf_entry *entry) {
    char *dot = strrchr(entry->member.name, '.');
    if (!dot || strcasecmp(dot, ".npy") != 0) return false;
    *dot = '\0';
    return true;
}

static bool is_npy(const wf_source *contents) {
    return wf_detect_format(contents->head, contents->head_size) == WF_FORMAT_NPY;
}

/* What macOS keeps beside a file, under its name with "._" before it. */
static bool is_apple_double(const wf_source *contents) {
    return contents->head_size >= 4 && memcmp(contents->head, "\0\5\26\7", 4) == 0;
}

/* An array that is damaged or encrypted stays usable, so that it fails rather than is left out. */
static bool examine(wf_source *source, wf_type stated_type, wf_entry *entry, bool *is_array,
                    wf_error *error) {
    *is_array = strip_suffix(entry);
    wf_source contents;
    wf_error reason;
    wf_array_info info = {0};
    if (wf_zip_open(source, entry, &contents, &reason)) {
        *is_array = is_npy(&contents) || (*is_array && !is_apple_double(&contents));
        if (is_npy(&contents)) (void)wf_npy_read_header(&contents, stated_type, &info, &reason);
        wf_source_close(&contents);
    }
    if (!*is_array) return wf_entry_set_unusable(entry, not_npy, error);
    entry->member.other_numbers = info.other_numbers;
    return !info.not_numeric || wf_entry_set_unusable(entry, reason.text, error);
}

bool wf_npz_list(wf_source *source, wf_type stated_type, wf_entries *entries, wf_error *error) {
    if (!wf_zip_list(source, entries, error)) return false;
    bool has_arrays = false;
    for (uint32_t i = 0; i < entries->count; i++) {
        bool is_array;
        if (!examine(source, stated_type, &entries->items[i], &is_array, error)) return false;
        has_arrays |= is_array;
    }
    return has_arrays || entries->count == 0 || refuse_other_zip(entries, error);
}

wf_reader *wf_npz_read(wf_source *source, const wf_entry *entry, const wf_reader_options *options,
                       wf_error *error) {
    wf_source contents;
    if (!wf_zip_open(source, entry, &contents, error)) return NULL;
    if (is_npy(&contents)) return wf_reader_adopt(&contents, options, error);
    wf_source_close(&contents);
    wf_error_set(error, WF_BAD_INPUT, not_npy);
    return NULL;
}
