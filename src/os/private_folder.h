/* Folders that no other user can touch, since code is loaded from them. Paths are absolute. */
#ifndef WF_OS_PRIVATE_FOLDER_H
#define WF_OS_PRIVATE_FOLDER_H

#include <sys/stat.h>

#include "os/files.h"

bool wf_is_ours_alone(const struct stat *facts);

/* WARPFOLD_CACHE, else warpfold in XDG_CACHE_HOME or ~/.cache. If that can't be written, or others
 * could write it, warpfold-UID in the temporary folder stands in. False if neither will do. */
bool wf_cache_folder(wf_path *folder);

/* A new, empty folder. Remove it with wf_remove_tree. */
wf_status wf_scratch_folder(wf_path *folder);
bool wf_scratch_folder_in(const char *parent, wf_path *folder);

/* Whether this is such a folder, which a killed process left long ago. */
bool wf_is_abandoned_scratch(const char *name, const struct stat *facts);

#endif
