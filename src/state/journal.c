/* Keeping a journal of cells, and undoing what it has noted. */
#include "state/journal.h"

#include <stdlib.h>

bool wf_journal_reserve(wf_journal *journal, const wf_shaped *shaped, uint64_t entries) {
    const uint64_t needed = journal->used + entries * (shaped->cell_words + 1);
    journal->outputs = shaped->shape.outputs;
    if (needed <= journal->capacity) return true;
    const uint64_t capacity = needed + journal->used / 2;
    uint64_t *words = realloc(journal->words, capacity * sizeof *words);
    if (!words) return false;
    journal->words = words;
    journal->capacity = capacity;
    return true;
}

bool wf_journal_note_wide(wf_journal *journal, uint32_t fields, uint32_t words, uint64_t output,
                          const uint64_t *cell) {
    static const uint64_t empty[WF_MAX_CELL_WORDS];
    if (!journal->has_wide) journal->has_wide = calloc(journal->outputs / 8 + 1, 1);
    if (!journal->blocks) journal->blocks = wf_cells_create(NULL, 0, false);
    if (!journal->has_wide || !journal->blocks) return false;
    if (journal->has_wide[output / 8] >> output % 8 & 1) return true;
    uint64_t *entry = journal->words + journal->used;
    entry[0] = output;
    if (!wf_cell_merge(journal->blocks, fields, entry + 1, cell, empty, true)) return false;
    journal->has_wide[output / 8] |= (uint8_t)(1 << output % 8);
    journal->used += words + 1;
    return true;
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
    free(journal->has_wide);
    wf_cells_destroy(journal->blocks);
}
