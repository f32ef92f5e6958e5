/* Source lines, from a binary's debugging information by way of binutils' addr2line. */
#ifndef WF_EMULATOR_CHECKER_PLACE_H
#define WF_EMULATOR_CHECKER_PLACE_H

enum { WF_EMU_PLACE_BYTES = 200 };

/* Writes "file:line" for a return address, or else its binary and offset. */
void wf_emu_name_place(const void *place, char name[WF_EMU_PLACE_BYTES]);

/* Keeps a loaded shared object's lines readable after its file has been removed. */
void wf_emu_keep_lines(const char *path);

#endif
