/* A stand-in for the NVRTC of CUDA 12.MINOR, which can only give its version. */
#include "warpfold.h"

WF_API int nvrtcVersion(int *major, int *minor);

int nvrtcVersion(int *major, int *minor) {
    *major = 12;
    *minor = MINOR;
    return 0;
}
