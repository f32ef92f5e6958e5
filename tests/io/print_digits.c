/* Prints the digits of each 32-byte value on standard input, of the type in argv[1]. */
#include <stdlib.h>

#include "io/text.h"

int main(int argc, char **argv) {
    if (argc != 2) return EXIT_FAILURE;
    const wf_type type = (wf_type)strtol(argv[1], NULL, 10);
    uint64_t words[4];
    while (fread(words, sizeof words, 1, stdin) == 1) puts(wf_digits_of(type, words).text);
    return EXIT_SUCCESS;
}
