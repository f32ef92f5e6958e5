/* What a test includes: cmocka, the oracle, random data, and the helpers for asserts, devices and
 * loops over the tables. */
#ifndef WF_TESTS_SUPPORT_TEST_H
#define WF_TESTS_SUPPORT_TEST_H

#include "samples/random.h"
#include "samples/samples.h"
#include "support/asserts.h"
#include "support/devices.h"
#include "support/oracle.h"
#include "support/tables.h"
#include "support/truth.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Those of WF_KEEP_STATS that can be subtracted and exported. */
#define KEEP_ADDITIVE                                                                              \
    (WF_KEEP_STATS & ~(WF_KEEP(WF_MIN) | WF_KEEP(WF_MAX) | WF_KEEP(WF_ARGMIN) | WF_KEEP(WF_ARGMAX)))

#endif
