#include "io/gather.h"

#include <string.h>

#include "io/progress.h"

/* A system call takes about as long as copying 2 KiB, so runs that lie closer than that are read
 * together with the gaps between them. */
enum { NEAR_BYTES = 2 << 10, SPAN_BYTES = 32 << 10 };

typedef struct gathering {
    wf_reader *reader;
    size_t element_bytes;
    uint64_t run; /* the elements that lie side by side in the file */
    char *next;
    wf_error *error;
} gathering;

static bool read_near_runs(gathering *work, wf_loop loop, uint64_t first) {
    uint64_t span[SPAN_BYTES / sizeof(uint64_t)];
    const size_t pitch = loop.stride * work->element_bytes, bytes = work->run * work->element_bytes;
    for (uint64_t done = 0; done < loop.extent;) {
        const uint64_t runs = wf_smaller(SPAN_BYTES / pitch, loop.extent - done);
        if (!wf_reader_read(work->reader, first + done * loop.stride,
                            (runs - 1) * loop.stride + work->run, span, work->error))
            return false;
        for (uint64_t i = 0; i < runs; i++, work->next += bytes)
            memcpy(work->next, (const char *)span + i * pitch, bytes);
        wf_progress_take_back((runs - 1) * (pitch - bytes));
        done += runs;
    }
    return true;
}

static bool read_runs(gathering *work, const wf_loop *loops, uint32_t depth, uint64_t first) {
    if (depth == 0) {
        char *to = work->next;
        work->next += work->run * work->element_bytes;
        return wf_reader_read(work->reader, first, work->run, to, work->error);
    }
    const wf_loop outer = loops[depth - 1];
    if (depth == 1 && outer.stride * work->element_bytes <= NEAR_BYTES)
        return read_near_runs(work, outer, first);
    for (uint64_t i = 0; i < outer.extent; i++)
        if (!read_runs(work, loops, depth - 1, first + i * outer.stride)) return false;
    return true;
}

bool wf_gather_box(wf_reader *reader, const wf_box *box, void *to, wf_error *error) {
    const wf_array_info *info = wf_reader_info(reader);
    uint64_t strides[WF_MAX_FILE_RANK], first;
    wf_loop loops[WF_MAX_FILE_RANK];
    wf_dense_strides(info->rank, info->shape, info->column_major, strides);
    const uint32_t depth = wf_box_loops(box, info->column_major, strides, loops, &first);
    const bool has_run = depth > 0 && loops[0].stride == 1;
    gathering work = {reader, wf_type_size(info->type), has_run ? loops[0].extent : 1, to, error};
    return read_runs(&work, loops + has_run, depth - has_run, first);
}
