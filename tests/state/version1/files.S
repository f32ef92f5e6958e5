/* Each file as version1_<name> and version1_<name>_size. */
    .macro embed name, folder
    .balign 8
    .globl version1_\name, version1_\name\()_size
version1_\name\()_size:
    .quad 1f - version1_\name
version1_\name:
    .incbin "\folder/\name\().wfs"
1:
    .endm

    .section .rodata
    embed floats, FOLDER
    embed integers, FOLDER
    embed specials, FOLDER
    embed dot, FOLDER
    embed shaped, FOLDER
    embed decimals, FOLDER
    embed empty, FOLDER
    embed count, FOLDER
    embed placed, FOLDER
    embed no_outputs, FOLDER
    embed long_integers, FOLDER
    embed decimal_dot, FOLDER

    .section .note.GNU-stack, "", %progbits
