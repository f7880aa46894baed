/* Linked into a recorded build, for x86-64. See docs/languages/c.md, and adapter/debugger/recording.
 *
 * The compiler calls __sanitizer_cov_trace_pc at the start of each basic block, and returns by way of
 * __x86_return_thunk. Both do nothing. When a function first runs, gdb points its calls at the hooks below,
 * or removes them. The hooks log addresses to a ring, which gdb empties and turns into events.
 *
 * This uses no C library and no vector register, so it changes neither errno nor a result. */
#include <stdint.h>
#include <sys/syscall.h>

enum { ENTER, BLOCK, LEAVE, KINDS };
enum { RING_RECORDS = 1 << 15, RECENT_FRAMES = 32, NEAR_BYTES = 1 << 20 };

struct record {
    /* Where the hook returns to, or 0 as the function leaves. */
    uintptr_t address, frame, thread;
    /* On entry: the return address, and that of the nearest hooked caller, since a library may lie between. */
    uintptr_t caller, hooked_caller;
};

static volatile struct {
    /* gdb sets `process`. A fork that has no gdb of its own is known by it. */
    uint64_t written, read, process, is_locked;
    struct record records[RING_RECORDS];
} debug_broker_ring;

static _Thread_local struct {
    struct {
        uintptr_t frame, *top;
    } recent[RECENT_FRAMES];
    unsigned depth, is_logging;
    /* The frame of the outermost chosen call, or 0. */
    uintptr_t chosen;
} self;

/* debugger/recording/hooks.py knows these offsets. The second three hooks are for a function that is
 * recorded only beneath a chosen one. */
__asm__(
    ".text\n"
    ".irp name, __sanitizer_cov_trace_pc, __x86_return_thunk, mcount, __cyg_profile_func_enter_bare\n"
    ".weak \\name; .hidden \\name\n"
    ".endr\n"
    ".type __sanitizer_cov_trace_pc, @function\n"
    ".balign 64\n"
    /* LLVM leaves out the blocks of a function that runs straight to a panic or an exit, but not its entry. */
    "__sanitizer_cov_trace_pc: mcount: __cyg_profile_func_enter_bare: ret\n"
    ".balign 8\n"
    "__x86_return_thunk: ret\n"
    /* Each library has these hooks. gdb writes here the address of the program's own debug_broker_log. */
    ".balign 16\n"
    "1: jmp *0(%rip)\n"
    ".quad 0\n"
    ".irp hook, 0, 1, 2, 3, 4, 5\n"
    ".balign 64\n"
    "debug_broker_hook_\\hook: .cfi_startproc\n"
    ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
    "push %\\name; .cfi_adjust_cfa_offset 8\n"
    ".endr\n"
    "mov $\\hook, %edi; lea 72(%rsp), %rsi; mov %rbp, %rdx; call 1b\n"
    ".irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
    "pop %\\name; .cfi_adjust_cfa_offset -8\n"
    ".endr\n"
    "ret; .cfi_endproc\n"
    ".endr\n");

/* gdb has a breakpoint here. */
static __attribute__((noipa)) void debug_broker_ring_is_full(void) { __asm__ volatile(""); }

static inline __attribute__((always_inline)) uint64_t ask_kernel(uint64_t number) {
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    return number;
}

static inline __attribute__((always_inline)) void append(struct record record) {
    __auto_type ring = &debug_broker_ring;
    while (__atomic_exchange_n(&ring->is_locked, 1, __ATOMIC_ACQUIRE)) {
        if (ask_kernel(SYS_getpid) != ring->process) return;
        ask_kernel(SYS_sched_yield);
    }
    if (ring->written - ring->read == RING_RECORDS) debug_broker_ring_is_full();
    if (ring->written - ring->read < RING_RECORDS) {
        ring->records[ring->written % RING_RECORDS] = record;
        ring->written++;
    }
    __atomic_store_n(&ring->is_locked, 0, __ATOMIC_RELEASE);
}

/* `top` points at the hook's return address, where each call that the function makes leaves its own. */
static __attribute__((used)) void debug_broker_log(unsigned hook, uintptr_t *top, uintptr_t frame) {
    unsigned kind = hook % KINDS, is_chosen = hook < KINDS;
    /* A signal's handler may interrupt this. */
    if (self.is_logging || !(is_chosen || self.chosen)) return;
    *(volatile unsigned *)&self.is_logging = 1;
    if (kind == LEAVE) frame = (uintptr_t)(top - 1);
    struct record record = {kind == LEAVE ? 0 : *top, frame, (uintptr_t)__builtin_thread_pointer(), 0, 0};

    while (self.depth && self.recent[(self.depth - 1) % RECENT_FRAMES].frame <= frame) self.depth--;
    if (kind == ENTER) {
        uintptr_t *outer = self.depth ? self.recent[(self.depth - 1) % RECENT_FRAMES].top : 0;
        record.caller = ((uintptr_t *)frame)[1];
        record.hooked_caller = (uintptr_t)outer - frame < NEAR_BYTES ? *outer : 0;
    }
    if (kind != LEAVE) {
        self.recent[self.depth % RECENT_FRAMES].frame = frame;
        self.recent[self.depth++ % RECENT_FRAMES].top = top;
    }
    if (is_chosen && frame >= self.chosen) self.chosen = kind == LEAVE ? 0 : frame;
    append(record);
    *(volatile unsigned *)&self.is_logging = 0;
}
