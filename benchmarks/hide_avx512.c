// Preloaded on Linux, this makes each CPUID instruction fault, and answers it as a processor without AVX-512 would.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <err.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static void answer(int number, siginfo_t *fault, void *context) {
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (fault->si_code != SI_KERNEL || *(unsigned short *)saved[REG_RIP] != 0xA20F) {  // a real crash
        signal(number, SIG_DFL);
        return;
    }
    unsigned a, b, c, d, leaf = saved[REG_RAX], subleaf = saved[REG_RCX];
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    if (leaf == 7 && subleaf == 0) b &= ~0xDC230000, c &= ~0x5842, d &= ~0x03C0010C;  // AVX-512 and AMX
    if (leaf == 7 && subleaf == 1) a &= ~0x20, d &= ~0x80000;  // its bfloat16, and AVX10
    saved[REG_RAX] = a, saved[REG_RBX] = b, saved[REG_RCX] = c, saved[REG_RDX] = d, saved[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0)) err(1, "AVX-512 cannot be hidden without `cpuid_fault`");
}
