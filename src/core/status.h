/* Failures: a status code for the caller, and a message for the thread that failed. */
#ifndef WF_CORE_STATUS_H
#define WF_CORE_STATUS_H

#include <stddef.h>

#include "warpfold.h"

/* Enough for any message of our own; one that quotes a compiler or a user may be longer. */
enum { WF_MESSAGE_BYTES = 1024 };

/* Sets this thread's message, of any length. The arguments may include wf_last_error(). */
void wf_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Between these, which nest, failures leave the message alone: for cleaning up after one. */
void wf_hold_message(void);
void wf_release_message(void);

/* Sets the message and gives `status`. A macro, so that analysers see which value comes back. */
#define wf_fail(status, ...) (wf_set_message(__VA_ARGS__), (wf_status)(status))

/* Fails if the call has been interrupted (os/pool.h), and so has dropped some of its work. */
wf_status wf_interrupt_status(void);

/* ---- Public structs, which start with their size so that they can grow ---- */

/* The size of a struct up to the end of a field. With the last field that the struct had in its
 * first release, this is its oldest size, which stays right when fields are added. */
#define WF_END_OF(type, field) (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))

/* Reads a caller's struct whose first field is its uint32_t size into ours, zeroing the fields
 * that the caller's version lacks. NULL gives all zeros. Fails if the size is below `oldest_size`,
 * or if a newer caller has set a field that this version doesn't know. */
wf_status wf_read_sized(void *ours, size_t our_size, const void *theirs, size_t oldest_size,
                        const char *struct_name);

/* For one that the library fills. Checking fails for NULL too. Writing keeps the caller's size, and
 * zeroes the fields that only a newer caller knows. */
wf_status wf_check_sized(const void *theirs, size_t oldest_size, const char *struct_name);
void wf_write_sized(void *theirs, const void *ours, size_t our_size);

#endif
