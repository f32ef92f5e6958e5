/* Keeping a journal of cells, and undoing what it has noted. */
#include "state/journal.h"

#include <stdlib.h>

bool wf_journal_reserve(wf_journal *journal, const wf_shaped *shaped, uint64_t entries) {
    const uint64_t needed = journal->used + entries * (shaped->cell_words + 1);
    if (needed <= journal->capacity) return true;
    const uint64_t capacity = needed + journal->used / 2;
    uint64_t *words = realloc(journal->words, capacity * sizeof *words);
    if (!words) return false;
    journal->words = words;
    journal->capacity = capacity;
    return true;
}

bool wf_journal_copy_wide(wf_journal *journal, uint32_t fields, uint64_t *copy,
                          const uint64_t *cell) {
    static const uint64_t empty[WF_MAX_CELL_WORDS];
    if (!journal->blocks) journal->blocks = wf_cells_create(NULL, 0, false);
    return journal->blocks && wf_cell_merge(journal->blocks, fields, copy, cell, empty, true);
}

/* A field keeps its block, which never shrinks, so storing a value that it has had takes no memory.
 */
void wf_journal_undo(const wf_journal *journal, wf_shaped *shaped) {
    const uint64_t words = shaped->cell_words;
    wf_state state;
    wf_state_start(&state, shaped->header);
    for (uint64_t end = journal->used; end; end -= words + 1) {
        const uint64_t *entry = journal->words + end - (words + 1);
        wf_cell_load(shaped->header.fields, entry + 1, &state);
        wf_cell_store(shaped->cells, shaped->cells->words + entry[0] * words, false, &state);
    }
}

void wf_journal_free(wf_journal *journal) {
    free(journal->words);
    wf_cells_destroy(journal->blocks);
}
