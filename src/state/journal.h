/* A journal lets a change to cells in place be undone, in a time that follows the change and not
 * the number of cells. It has a copy of a cell from before each step, but of a wide cell only the
 * first. Threads that change different cells of one array keep a journal each. */
#ifndef WF_STATE_JOURNAL_H
#define WF_STATE_JOURNAL_H

#include "state/cells.h"
#include "state/shaped.h"

/* All zeros is an empty one. */
typedef struct wf_journal {
    uint64_t *words; /* each entry is an output's number, and then its cell */
    uint64_t used, capacity;
    wf_cells *blocks; /* for the wide fields of the copies */
    uint64_t outputs;
    uint8_t *has_wide; /* NULL, or a bit for each output: a wide copy of it is here */
} wf_journal;

/* Makes room for so many more entries. This and the next return false if memory runs out. */
bool wf_journal_reserve(wf_journal *journal, const wf_shaped *shaped, uint64_t entries);

/* For wf_journal_note. */
bool wf_journal_note_wide(wf_journal *journal, uint32_t fields, uint32_t words, uint64_t output,
                          const uint64_t *cell);

/* Notes an output's cell, of that many words, before it changes. */
WF_CELL_INLINE bool wf_journal_note(wf_journal *journal, uint32_t fields, uint32_t words,
                                    uint64_t output, const uint64_t *cell) {
    if (wf_cell_is_wide(fields, cell))
        return wf_journal_note_wide(journal, fields, words, output, cell);
    uint64_t *entry = journal->words + journal->used;
    entry[0] = output;
    memcpy(entry + 1, cell, words * sizeof *cell);
    journal->used += words + 1;
    return true;
}

/* Gives every cell that was noted its first value again. It can't fail. */
void wf_journal_undo(const wf_journal *journal, wf_shaped *shaped);
void wf_journal_free(wf_journal *journal);

#endif
