#include "state/shaped.h"

#include <stdatomic.h>

static wf_state state_at(const wf_state *common, const wf_records *records, uint64_t output) {
    wf_state state = *common;
    wf_records_get(records, output, &state);
    return state;
}

static wf_status keep(wf_records *changed, uint64_t output, wf_state *state) {
    return wf_records_put(changed, output, state) ? WF_OK : wf_records_fail_for_memory(changed);
}

typedef struct combining {
    const wf_state *common, *other_common;
    const wf_records *records, *other;
    wf_state_combiner *combine;
    wf_records changed;
} combining;

static wf_status combine_one(void *context, uint64_t output) {
    combining *job = context;
    wf_state state = state_at(job->common, job->records, output);
    const wf_state other = state_at(job->other_common, job->other, output);
    const wf_status status = job->combine(&state, &other);
    return status ? status : keep(&job->changed, output, &state);
}

wf_status wf_shaped_combine(wf_state *common, wf_records *records, const wf_state *other_common,
                            const wf_records *other, wf_state_combiner *combine, uint32_t threads) {
    combining job = {common, other_common, records, other, combine, .changed.pages = NULL};
    wf_state after = *common;
    wf_status status = combine(&after, other_common);
    if (!status) status = wf_records_start(records, &job.changed);
    if (!status) status = wf_for_each_output(records->shape.outputs, threads, combine_one, &job);
    if (!status) *common = after;
    return wf_records_commit(records, &job.changed, status);
}

typedef struct exporting {
    const wf_state *common;
    const wf_records *records;
    int64_t *words;
    uint64_t each;
} exporting;

static wf_status export_one(void *context, uint64_t output) {
    const exporting *job = context;
    wf_state state = state_at(job->common, job->records, output);
    wf_state_settle(&state);
    return wf_state_export(&state, job->words + output * job->each, job->each);
}

wf_status wf_shaped_export(const wf_state *common, const wf_records *records, int64_t *words,
                           uint64_t count, uint32_t threads) {
    exporting job = {common, records, words, wf_state_word_count(common)};
    const uint64_t outputs = records->shape.outputs;
    const wf_status status = wf_check_words(common, outputs, words, count);
    return status ? status : wf_for_each_output(outputs, threads, export_one, &job);
}

typedef struct importing {
    uint32_t operations;
    const int64_t *words;
    uint64_t each;
    atomic_bool any_floating;
    wf_records changed;
} importing;

static wf_status import_one(void *context, uint64_t output) {
    importing *job = context;
    wf_state state = {.operations = job->operations};
    const wf_status status = wf_state_import(&state, job->words + output * job->each, job->each);
    if (status) return status;
    if (state.floating && !job->any_floating) job->any_floating = true;
    return keep(&job->changed, output, &state);
}

wf_status wf_shaped_import(wf_state *common, wf_records *records, const int64_t *words,
                           uint64_t count, uint32_t threads) {
    importing job = {
        .operations = common->operations, .words = words, .each = wf_state_word_count(common)};
    wf_status status = wf_check_words(common, records->shape.outputs, words, count);
    if (!status) status = wf_records_start(records, &job.changed);
    if (!status) status = wf_for_each_output(records->shape.outputs, threads, import_one, &job);
    if (!status) *common = (wf_state){.operations = job.operations, .floating = job.any_floating};
    return wf_records_commit(records, &job.changed, status);
}
