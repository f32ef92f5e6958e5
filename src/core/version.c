#include "warpfold.h"

const char *wf_version(void) {
    return WF_VERSION_TEXT;
}
