/* Compiled twice: as warpfold-desktop, and without HAS_WINDOW as warpfold-smoke. */
#include "command.h"

int main(int count, char **arguments) {
#ifdef HAS_WINDOW
    return run_command(count, arguments, run_window);
#else
    return run_command(count, arguments, NULL);
#endif
}
