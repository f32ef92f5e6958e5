/* The switch between fibers; scheduler.h has its contract, and grid.c a first frame.
 *
 * It resumes with a jump, not a return: the next fiber usually waits at another place than the
 * caller, the same one as the fiber before it, and so only a jump is predicted. */
    .text
    .globl wf_emu_switch, wf_emu_fiber_start
    .hidden wf_emu_switch, wf_emu_fiber_start
    .type wf_emu_switch, %function
    .type wf_emu_fiber_start, %function
    .balign 64

#if defined(__x86_64__)

wf_emu_switch:
    .cfi_startproc
    .irp saved, rbp, rbx, r12, r13, r14, r15
    push %\saved
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\saved, 0
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp saved, r15, r14, r13, r12, rbx, rbp
    pop %\saved
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\saved
    .endr
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    jmp *%rcx
    .cfi_endproc
    .size wf_emu_switch, . - wf_emu_switch

wf_emu_fiber_start:
    .cfi_startproc
    .cfi_undefined %rip /* where a backtrace ends */
    mov %r14, %rdi
    call *%r15
    ud2
    .cfi_endproc

#elif defined(__aarch64__)

    .macro pairs operation
    \operation x19, x20, [sp, 0]
    \operation x21, x22, [sp, 16]
    \operation x23, x24, [sp, 32]
    \operation x25, x26, [sp, 48]
    \operation x27, x28, [sp, 64]
    \operation d8, d9, [sp, 80]
    \operation d10, d11, [sp, 96]
    \operation d12, d13, [sp, 112]
    \operation d14, d15, [sp, 128]
    \operation x29, x30, [sp, 144]
    .endm

wf_emu_switch:
    .cfi_startproc
    sub sp, sp, 160
    .cfi_adjust_cfa_offset 160
    pairs stp
    .cfi_rel_offset x29, 144
    .cfi_rel_offset x30, 152
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    pairs ldp
    add sp, sp, 160
    .cfi_adjust_cfa_offset -160
    .cfi_restore x29
    .cfi_restore x30
    br x30
    .cfi_endproc
    .size wf_emu_switch, . - wf_emu_switch

wf_emu_fiber_start:
    .cfi_startproc
    .cfi_undefined x30 /* where a backtrace ends */
    mov x0, x20
    blr x19
    brk 0
    .cfi_endproc

#else
#error "The emulator runs on x86-64 and AArch64"
#endif
    .size wf_emu_fiber_start, . - wf_emu_fiber_start

    .section .note.GNU-stack, "", %progbits
