#include "io/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/files.h"

enum { STEP_BYTES = 64 << 10 };

static bool refuse_copy(const char *folder, wf_error *error) {
    return wf_refuse(error,
                     "this must be read out of order, and copying it to %s for that failed: %m; "
                     "set TMPDIR to a folder with room",
                     folder);
}

static bool copy(wf_source *source, int descriptor, const char *folder, wf_error *error) {
    unsigned char bytes[STEP_BYTES];
    size_t got;
    do {
        if (!wf_source_read(source, bytes, sizeof bytes, &got, error)) return false;
        if (!wf_descriptor_write(descriptor, bytes, got)) return refuse_copy(folder, error);
    } while (got == sizeof bytes);
    return lseek(descriptor, 0, SEEK_SET) == 0 || refuse_copy(folder, error);
}

bool wf_spool(wf_source *source, wf_error *error) {
    const char *folder = getenv("TMPDIR");
    /* /tmp is often memory. */
    if (!folder || !*folder) folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    wf_path path = wf_path_join(folder, "warpfold-XXXXXX");
    const int descriptor = mkostemp(path.text, O_CLOEXEC);
    if (descriptor < 0) return refuse_copy(folder, error);
    (void)unlink(path.text);
    if (!copy(source, descriptor, folder, error)) {
        (void)close(descriptor);
        return false;
    }
    wf_source file;
    if (!wf_source_adopt_descriptor(&file, descriptor, error)) return false;
    wf_source_close(source);
    *source = file;
    return true;
}
