#include "gpu/group_plan.h"

#include "core/integers.h"

enum {
    /* With this many items for each warp, it matters little that some get one more. */
    ROUNDS = 8,
    /* Merging costs about as much as a batch. A lane should read this many first, or at least the
     * second number where the device would otherwise be idle. */
    BATCHES_PER_LANE = 16,
    FEWEST_BATCHES = 4,
    /* A chunk of segments starts with a search, and may end in a merge. */
    GOOD_CHUNK = 1 << 15,
    /* A team that reads along a row wants this many lanes, to take whole sectors and lines. */
    LANES_FOR_VECTORS = 4,
    LANES_FOR_ELEMENTS = 8
};

/* The largest power of two from 1 to 32 that is not above `limit`, if there is one. */
static uint32_t lanes_within(uint64_t limit) {
    uint32_t lanes = 1;
    while (lanes < WF_WARP && 2 * (uint64_t)lanes <= limit) lanes *= 2;
    return lanes;
}

/* Neighbouring lanes go whichever way has the shorter stride: along a group, or across groups. */
static void form_teams(const wf_group_kernel *kernel, uint64_t warps, wf_group_job *job) {
    const wf_job_dimension *along = job->within.shape.dimension, *across = job->between.dimension;
    const uint64_t batches = job->within.count / kernel->values;
    job->interleaved = !kernel->loads_vectors && across->extent > 1 &&
                       wf_magnitude(across->bytes[WF_X]) < wf_magnitude(along->bytes[WF_X]);
    uint64_t lanes = warps * WF_WARP / job->outputs; /* enough to keep the device busy */
    if (job->interleaved) {
        const uint32_t spare = WF_WARP / lanes_within(2 * across->extent - 1);
        const uint32_t sector = lanes_within(32 / (uint64_t)job->within.format[WF_X].bytes);
        lanes = batches > lanes ? spare : wf_larger(spare, WF_WARP / sector);
    } else {
        lanes = wf_larger(wf_larger(lanes, batches / BATCHES_PER_LANE),
                          job->in_vectors ? LANES_FOR_VECTORS : LANES_FOR_ELEMENTS);
    }
    job->lanes = lanes_within(wf_smaller(lanes, batches));
    if (kernel->takes_one_batch)
        job->lanes =
            lanes_within(2 * wf_divide_up(wf_larger(job->within.count, 1), kernel->values) - 1);
    job->teams = WF_WARP / job->lanes;
    job->bundles = wf_divide_up(job->outputs, job->teams);
}

static uint64_t whole_rounds(uint64_t items, uint64_t warps) {
    return items > warps ? items / warps * warps : items;
}

static uint64_t count_chunks(const wf_group_job *job, uint64_t warps, uint64_t most) {
    const uint64_t length = job->within.count + job->outputs * WF_SEGMENT_COST;
    const uint64_t wanted =
        wf_larger(length / GOOD_CHUNK, wf_smaller(wf_divide_up(length, WF_LEAST_CHUNK), warps));
    return whole_rounds(wf_smaller(wanted, wf_smaller(most, warps * ROUNDS)), warps);
}

static void cut_into_parts(const wf_group_kernel *kernel, uint64_t warps, uint64_t most_items,
                           wf_group_job *job) {
    /* Few bundles can share one round almost evenly. */
    uint64_t items = job->bundles * ROUNDS > warps ? warps * ROUNDS : warps;
    if (items > most_items) items = whole_rounds(most_items, warps);
    const uint64_t batch = (uint64_t)job->lanes * kernel->values;
    const uint64_t batches = wf_larger(wf_divide_up(job->within.count, batch), 1);
    const uint64_t parts = wf_smaller(items / job->bundles, batches / FEWEST_BATCHES);
    const uint64_t batches_per_part = wf_divide_up(batches, wf_larger(parts, 1));
    job->parts = (uint32_t)wf_divide_up(batches, batches_per_part);
    job->part_length = batches_per_part * batch;
}

void wf_plan_groups(const wf_group_kernel *kernel, const wf_meeting *meeting, wf_group_job *job,
                    wf_launch *launch) {
    const uint32_t warps_in_block = kernel->fit.threads / WF_WARP;
    const uint64_t warps = (uint64_t)kernel->fit.blocks * warps_in_block;
    const uint64_t slots = meeting->slot_words / kernel->slot_words;
    job->slots = meeting->slots;
    job->tickets = meeting->tickets;
    job->slot_words = kernel->slot_words;
    job->in_vectors = kernel->loads_vectors;
    uint64_t items;
    if (job->offsets) {
        items = count_chunks(job, warps, wf_smaller(slots, meeting->ticket_count) / 2);
        job->chunks = (uint32_t)items;
    } else {
        form_teams(kernel, warps, job);
        cut_into_parts(kernel, warps, wf_smaller(slots / job->teams, meeting->ticket_count), job);
        items = job->bundles * job->parts;
    }
    launch->block[0] = (uint32_t)wf_smaller(items, warps_in_block) * WF_WARP;
    launch->grid[0] = (uint32_t)wf_smaller(wf_divide_up(items, warps_in_block), kernel->fit.blocks);
    launch->shared_bytes = kernel->shared_bytes;
}
