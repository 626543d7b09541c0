# The projects of real-builds that are a system of their own: kernels, a boot loader and a C library.

# Sets `cc` and `ld` to tenon's for a target, and `tools` to the same as arguments for Kbuild.
use_target() {
    local prefix
    prefix=$("$tenon" prefix --target "$1")
    cc=("$1-linux-gnu-gcc" "-B$prefix/") ld=$prefix/ld
    tools=(CROSS_COMPILE="$1-linux-gnu-" CC="${cc[*]}" LD="$ld" AS="$prefix/as")
    unset CFLAGS LDFLAGS
}

# shows TEXT COMMAND...: the command prints the text within two minutes.
shows() {
    timeout 120 "${@:2}" >console || true
    grep -qF "$1" console || fail "$PWD/console does not say '$1'"
}

# The first program is dynamic, so that the loader looks into the vDSO for it.
write_first_program() {
    mkdir -p module
    echo 'obj-m = probe.o' >module/Kbuild
    cat >module/probe.c <<'C'
#include <linux/module.h>
static int answer;
module_param(answer, int, 0);
static int __init probe(void) { pr_info("module has %d\n", answer); return answer == 42 ? 0 : -EINVAL; }
module_init(probe);
MODULE_LICENSE("GPL");
C
    cat >first.c <<'C'
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    void* vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*get_time)(clockid_t, struct timespec*) = vdso ? dlsym(vdso, CLOCK_FUNCTION) : NULL;
    struct timespec now = {0};
    if (!get_time || get_time(CLOCK_MONOTONIC, &now) || !(now.tv_sec | now.tv_nsec))
        puts("the vDSO failed");
    else if (syscall(SYS_finit_module, open("/probe.ko", O_RDONLY), "answer=42", 0))
        perror("the module failed");
    else
        puts("the vDSO and the module work");
    fflush(stdout);
    sleep(1);
    reboot(RB_AUTOBOOT);
}
C
}

# linux TARGET ARCH IMAGE CLOCK_FUNCTION 'CONFIG...' QEMU_OPTION...
linux() {
    local source=$work/source/linux option
    if [[ ! -d $source ]]; then
        mkdir "$source"
        tar xf /usr/src/linux-source-6.1.tar.xz -C "$source" --strip-components=1
    fi
    use_target "$1"
    local make=(make -s -C "$source" O="$PWD" ARCH="$2" "${tools[@]}" -j "${JOBS:-$(nproc)}")
    if [[ ! -f .config ]]; then
        "${make[@]}" tinyconfig >/dev/null
        for option in 64BIT MMU PRINTK TTY BINFMT_ELF BLK_DEV_INITRD MODULES KALLSYMS POSIX_TIMERS $5; do
            "$source/scripts/config" -e "$option"
        done
        "$source/scripts/config" -d VT -d KERNEL_XZ
        "${make[@]}" olddefconfig
    fi
    "${make[@]}" "$(basename "$3")" modules
    write_first_program
    "${make[@]}" M="$PWD/module" modules
    "${cc[@]}" -DCLOCK_FUNCTION="\"$4\"" first.c -Wl,-I/lib/ld.so,-rpath,/lib -o first
    linked_by_tenon first
    local libc
    libc=$("${cc[@]}" -print-file-name=libc.so.6)
    usr/gen_init_cpio - >first.cpio <<LIST
dir /dev 755 0 0
nod /dev/console 600 0 0 c 5 1
dir /lib 755 0 0
file /lib/libc.so.6 $libc 755 0 0
file /lib/ld.so $(echo "$(dirname "$libc")"/ld-linux-*.so.?) 755 0 0
file /probe.ko module/probe.ko 644 0 0
file /init first 755 0 0
LIST
    shows 'the vDSO and the module work' "qemu-system-$1" -nographic -nic none -no-reboot -kernel "$3" \
        -initrd first.cpio "${@:6}" </dev/null
    grep -qF 'GNU ld (tenon' console || fail "tenon did not link the kernel"
}

linux_x86_64() {
    linux x86_64 x86 arch/x86/boot/bzImage __vdso_clock_gettime \
        'SERIAL_8250 SERIAL_8250_CONSOLE KERNEL_GZIP RELOCATABLE RANDOMIZE_BASE' -append 'console=ttyS0 panic=-1 reboot=t'
}

linux_aarch64() {
    linux aarch64 arm64 arch/arm64/boot/Image __kernel_clock_gettime \
        'SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE RELOCATABLE RANDOMIZE_BASE ARM64_ERRATUM_843419' \
        -M virt -cpu cortex-a53 -append 'console=ttyAMA0 panic=-1'
}

linux_riscv64() {
    linux riscv64 riscv arch/riscv/boot/Image __vdso_clock_gettime \
        'SOC_VIRT FPU RISCV_ISA_C SERIAL_8250 SERIAL_8250_CONSOLE SERIAL_OF_PLATFORM' -M virt -append 'console=ttyS0 panic=-1'
}

u_boot() {
    fetch u-boot
    use_target aarch64
    local make=(make -s -C "$work/source/u-boot" O="$PWD" "${tools[@]}" -j "${JOBS:-$(nproc)}")
    if [[ ! -f .config ]]; then
        "${make[@]}" qemu_arm64_defconfig
        "$work/source/u-boot/scripts/config" --set-str BOOTCOMMAND 'version; bootefi hello; poweroff' \
            -e CMD_BOOTEFI_HELLO -e CMD_POWEROFF --set-val BOOTDELAY 0 -d TOOLS_MKEFICAPSULE
        "${make[@]}" olddefconfig
    fi
    "${make[@]}" u-boot.bin
    # U-Boot moves itself to the top of memory, and then runs an EFI program that the same tools linked.
    shows 'Hello, world!' qemu-system-aarch64 -nographic -nic none -M virt -cpu cortex-a53 -bios u-boot.bin </dev/null
    grep -qF 'GNU ld (tenon' console || fail "tenon did not link U-Boot"
    [[ $(readelf -r u-boot 2>&1) == *.efi_runtime_rel* ]] || fail "the EFI runtime has no relocations of its own"
}

# musl has no tests of its own, so sample programs run on it, statically and through its own loader.
musl() {
    fetch musl
    use_target x86_64
    [[ -f config.mak ]] || "$work/source/musl/configure" CC="${cc[*]}" CFLAGS=-O0 --prefix="$PWD/root" --syslibdir="$PWD/root/lib" >/dev/null
    make -s -j "${JOBS:-$(nproc)}" install
    linked_by_tenon root/lib/libc.so
    local programs=$tools_folder/../tests/link/programs musl_cc=(env REALGCC=gcc root/bin/musl-gcc "${cc[1]}" -O2) kind
    "${musl_cc[@]}" -fPIC -c -DLIBRARY "$programs/threads.c" -o library.o
    "${musl_cc[@]}" -shared library.o -o library.so
    for kind in 'library.o -static' 'library.o -no-pie' './library.so -pie' './library.so -Wl,-z,now'; do
        "${musl_cc[@]}" -fPIC "$programs/threads.c" $kind -o threads
        shows 65227 ./threads
    done
    # The loader runs from libc.so, before its own relocations are applied.
    cat >sample.c <<'C'
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static int started;
__attribute__((constructor)) static void start(void) { started = 1; }
static void finish(void) { puts(" done"); }
int main(int count, char** words) {
    jmp_buf back;
    int status;
    if (!setjmp(back))
        longjmp(back, 1);
    if (!vfork())
        _exit(7);
    wait(&status);
    fesetround(FE_UPWARD);
    double rounded = rint(count + 0.25) - count;
    fesetround(FE_TONEAREST);
    printf("%d %d %g %.5Lf %s %d", started, WEXITSTATUS(status), rounded, expl(!!count), getenv("WORD"),
           count == 1 || dlopen(words[1], RTLD_NOW));
    return atexit(finish);
}
C
    for kind in -static -no-pie -pie; do
        "${musl_cc[@]}" -fPIC sample.c "$kind" -lm -o sample
        shows '1 7 1 2.71828 word 1 done' env WORD=word ./sample
    done
    shows '1 7 1 2.71828 word 1 done' env WORD=word root/lib/libc.so ./sample ./library.so
}
