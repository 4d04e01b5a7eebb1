//! Stand-ins for an NDK and for LDC's prebuilt packages, which no registry has. They have the real layouts, and real
//! objects and libraries that hold almost nothing.

use crate::support::*;

pub const TOOLCHAIN: &str = "my ndk/toolchains/llvm/prebuilt/linux-x86_64";
/// The start of a triple, the NDK's folder, and the architecture in the names of the builtins and of the unwinder.
pub const ABIS: [[&str; 4]; 4] = [
    ["armv7a-linux-androideabi", "arm-linux-androideabi", "arm", "arm"],
    ["aarch64-linux-android", "aarch64-linux-android", "aarch64", "aarch64"],
    ["i686-linux-android", "i686-linux-android", "i686", "i386"],
    ["x86_64-linux-android", "x86_64-linux-android", "x86_64", "x86_64"],
];

const MAKE_NDK: &str = r#"
PATH=$CROSSKILN_LLVM:$PATH
cc="clang --target=${2}21 -Qunused-arguments -w -fPIC -fno-builtin -fuse-ld=lld -nostdlib -xc"
mkdir -p "$1" && cd "$1"
lib=sysroot/usr/lib/$3 helpers=lib/clang/18/lib/linux
mkdir -p bin sysroot/usr/include/c++/v1 $lib/21 $helpers/$5
ln -sf "$CROSSKILN_LLVM/clang" bin/clang
echo 'int puts(const char *);' >sysroot/usr/include/stdio.h
echo 'int of_the_cxx_library();' >sysroot/usr/include/c++/v1/vector
define() { for name; do echo "void $name(void) {}"; done; }
stub() { out=$1; shift; define "$@" | $cc - -shared -Wl,-soname,${out##*/} -o $out; }
archive() { out=$1; shift; define "$@" | $cc - -fvisibility=hidden -c -o member.o; llvm-ar rc $out member.o; rm member.o; }
stub $lib/21/libc.so puts __errno
stub $lib/21/libm.so cos
stub $lib/21/libdl.so dlopen
stub $lib/21/liblog.so __android_log_print
stub $lib/libc++_shared.so _Z18of_the_cxx_libraryv
archive $lib/libc++_static.a _Z18of_the_cxx_libraryv
archive $helpers/libclang_rt.builtins-$4-android.a __emutls_get_address
archive $helpers/$5/libunwind.a __aeabi_unwind_cpp_pr0 __aeabi_unwind_cpp_pr1
echo 'INPUT(-lc++_shared)' >$lib/21/libc++.so
echo 'INPUT(-lc++_static)' >$lib/21/libc++.a
define | $cc - -c -o $lib/21/crtend_so.o
cp $lib/21/crtend_so.o $lib/21/crtend_android.o
for level in 21 23 24 26 29 30; do
    [ $level = 21 ] || cp -r $lib/21 $lib/$level
    note="asm(\".pushsection .note.android.ident, \\\"a\\\", %note; .balign 4; .long 8, 4, 1; .asciz \\\"Android\\\"; .long $level; .popsection\");"
    echo "$note" | $cc - -c -o $lib/$level/crtbegin_so.o
    [ $level -lt 29 ] || note="$note asm(\".pushsection .tdata, \\\"awT\\\"; .p2align 6; .popsection\");"
    echo "$note void _start(void) {}" | $cc - -c -o $lib/$level/crtbegin_dynamic.o
done
stub $lib/30/libc.so puts __errno memfd_create __tls_get_addr ___tls_get_addr
"#;

/// A project whose environment names an NDK for these ABIs.
pub fn with_ndk(abis: &[[&str; 4]]) -> Project {
    let project = Project::new();
    project.write("make-ndk.sh", MAKE_NDK);
    for abi in abis {
        project.exec("sh", &format!("-e make-ndk.sh '{TOOLCHAIN}' {}", abi.join(" "))).ok();
    }
    let ndk = project.path("my ndk").display().to_string();
    project.env("ANDROID_NDK_HOME", &ndk)
}

/// Like LDC's runtimes for Android before 1.21, it expects the program to define its thread-locals' bounds.
const OLD_RUNTIME: &str = "extern(C) extern __gshared int _tlsstart, _tlsend;\n\
                           extern(C) int rt_init() { return &_tlsend > &_tlsstart; }\n";

/// Writes the package `name`, as a folder and as a `.tar.xz`, with a runtime for each triple in the folder before it.
pub fn ldc_package(project: &Project, ldc: &str, name: &str, folders: &[(&str, &str)]) {
    project.write("old.d", OLD_RUNTIME).write("empty.d", "").write(&format!("{name}/bin/ldc2"), "");
    for (folder, triple) in folders {
        for (source, library) in [("old.d", "druntime-ldc"), ("empty.d", "phobos2-ldc")] {
            let file = if triple.contains("windows") { format!("{library}.lib") } else { format!("lib{library}.a") };
            project.exec(ldc, &format!("-mtriple={triple} -betterC -lib {source} -of={name}/{folder}/{file}")).ok();
        }
        project.write(&format!("{name}/{folder}/libdruntime-ldc-shared.so"), "");
    }
    project.exec("tar", &format!("cJf {name}.tar.xz {name}")).ok();
}
