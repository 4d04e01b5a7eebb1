/* A timer that calls `on_tick` at uneven intervals, and the interrupt mask, on QEMU's boards. */

#include <stdint.h>

static void on_tick(void);
#define REGISTER(address) (*(volatile uint32_t *)(address))

static unsigned next_interval(void)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return 100 + (state >> 16) % 61;
}

#if __ARM_ARCH_PROFILE == 'M'

void SysTick_Handler(void)
{
    REGISTER(0xe000e014) = 5 * next_interval();
    on_tick();
}

static void start_timer(void)
{
    REGISTER(0xe000e014) = 5 * next_interval();
    REGISTER(0xe000e010) = 7;
}

static void mask(void) { __asm__ volatile("cpsid i" : : : "memory"); }
static void unmask(void) { __asm__ volatile("cpsie i" : : : "memory"); }
static void drop_privilege(void) { __asm__ volatile("msr control, %0; isb" : : "r"(1) : "memory"); }

#elif defined(__riscv)

#define CSR(code, ...) __asm__ volatile(".option push; .option arch, +zicsr; " code "; .option pop" : : __VA_ARGS__ : "memory")

static void set_alarm(void)
{
    REGISTER(0x2004004) = 0;
    REGISTER(0x2004000) = REGISTER(0x200bff8) + next_interval() / 2;
}

__attribute__((interrupt("machine"), aligned(4))) static void handler(void)
{
    on_tick();
    set_alarm();
}

static void start_timer(void)
{
    set_alarm();
    CSR("csrw mtvec, %0; csrs mie, %1", "r"(handler), "r"(0x80));
}

static void mask(void) { CSR("csrc mstatus, %0", "r"(8)); }
static void unmask(void) { CSR("csrs mstatus, %0", "r"(8)); }

/* User mode may use all memory. */
static void drop_privilege(void)
{
    CSR("csrw pmpaddr0, %0; csrw pmpcfg0, %1; csrc mstatus, %2", "r"(-1L), "r"(0x1f), "r"(0x1800));
    uintptr_t next;
    __asm__ volatile(".option push; .option arch, +zicsr; lla %0, 1f; csrw mepc, %0; mret; 1: .option pop"
                     : "=r"(next) : : "memory");
}

#else

/* The interrupt controller of `virt`, and the virtual timer's line. */
enum { DISTRIBUTOR = 0x8000000, CPU_INTERFACE = 0x8010000, TIMER = 27 };

#if defined(__aarch64__)
#define SET_ALARM "msr cntv_tval_el0, %0; msr cntv_ctl_el0, %1"
#define SET_VECTORS "msr vbar_el1, %0; isb"
__asm__(".text; .balign 2048; vectors: .rept 5; b .; .balign 128; .endr\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,30; str x\\n, [sp, #-16]!; .endr\n"
        ".irp n, 0,1,2,3,4,5,6,7; str q\\n, [sp, #-16]!; .endr\n"
        "bl handler\n"
        ".irp n, 7,6,5,4,3,2,1,0; ldr q\\n, [sp], #16; .endr\n"
        ".irp n, 30,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0; ldr x\\n, [sp], #16; .endr\n"
        "eret");
static void mask(void) { __asm__ volatile("msr daifset, #2" : : : "memory"); }
static void unmask(void) { __asm__ volatile("msr daifclr, #2" : : : "memory"); }

/* The start-up code's page tables give EL0 no memory, so the MMU goes off. */
static void drop_privilege(void)
{
    __asm__ volatile("mrs x0, sctlr_el1; bic x0, x0, #1; msr sctlr_el1, x0; isb\n"
                     "mov x0, sp; msr sp_el0, x0; adr x0, 1f; msr elr_el1, x0; msr spsr_el1, xzr; eret; 1:"
                     : : : "x0", "memory");
}
#else
#define SET_ALARM "mcr p15, 0, %0, c14, c3, 0; mcr p15, 0, %1, c14, c3, 1"
#define SET_VECTORS "mcr p15, 0, %0, c12, c0, 0; isb"
__asm__(".text; .balign 32; vectors: .rept 6; b .; .endr\n"
        "sub lr, #4; srsdb sp!, #0x13; cps #0x13; push {r0-r4, r12, lr}; mov r4, sp; bic sp, #7\n"
        "bl handler; clrex; mov sp, r4; pop {r0-r4, r12, lr}; rfeia sp!");
static void mask(void) { __asm__ volatile("cpsid i" : : : "memory"); }
static void unmask(void) { __asm__ volatile("cpsie i" : : : "memory"); }
static void drop_privilege(void) { __asm__ volatile("mov r0, sp; cps #0x10; mov sp, r0" : : : "r0", "lr", "memory"); }
#endif

static void set_alarm(void) { __asm__ volatile(SET_ALARM : : "r"(3UL * next_interval()), "r"(1UL)); }

__attribute__((used)) static void handler(void)
{
    uint32_t line = REGISTER(CPU_INTERFACE + 0xc);
    on_tick();
    set_alarm();
    REGISTER(CPU_INTERFACE + 0x10) = line;
}

static void start_timer(void)
{
    extern char vectors[];
    __asm__ volatile(SET_VECTORS : : "r"(vectors));
    REGISTER(DISTRIBUTOR) = REGISTER(CPU_INTERFACE) = 1;
    REGISTER(DISTRIBUTOR + 0x100) = 1 << TIMER;
    REGISTER(CPU_INTERFACE + 4) = 0xff;
    set_alarm();
}

#endif
