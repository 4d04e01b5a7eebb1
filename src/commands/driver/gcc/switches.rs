//! What becomes of each of GCC's options. Any other goes to clang, which refuses what it does not know.

use super::chip::Chip;
use super::{inert, is_listed, refusal};
use crate::base::{Result, words};
use crate::clang::{Arg, args};
use crate::machine::Arch;

const LEAVE_OUT: &str = "leave it out, if the program can do without";

/// Options whose effect clang cannot give, with the cause and the next step.
#[rustfmt::skip]
const REFUSED: &[(&str, &str, &str)] = &[
    ("-funsigned-bitfields -fno-signed-bitfields", "in clang, a bit-field of type `int` is always signed",
        "declare such fields `unsigned`, and leave the option out"),
    ("-fno-toplevel-reorder", "clang does not keep functions, variables and `asm` statements in the source's order",
        "give what must stay in order sections of its own, and order those in the linker script"),
    ("-fcall-saved-* -fcall-used-*", "clang cannot change which registers a call preserves",
        "reserve the register with `-ffixed-REGISTER`, or leave the option out"),
    ("-fleading-underscore", "clang cannot put `_` before every symbol", "name the symbols with `asm` labels"),
    ("-fplan9-extensions", "clang lacks Plan 9's extensions", "`-fms-extensions` allows unnamed structure members"),
    ("-fsso-struct=big-endian -fsso-struct=little-endian", "clang stores every structure in the target's byte order",
        "swap the bytes with `__builtin_bswap32` and its kin"),
    ("-fpcc-struct-return -fno-reg-struct-return", "clang returns structures only as the target's ABI says", LEAVE_OUT),
    ("-fstack-check -fstack-check=generic -fstack-check=specific -fstack-limit-*",
        "clang adds no checks of the stack's limit",
        "use the chip's stack limit register or its MPU, and leave the option out"),
    ("-fstack-protector-explicit", "clang lacks the attribute `stack_protect`", "use `-fstack-protector-strong`"),
    ("-fharden-compares -fharden-conditional-branches -fharden-control-flow-redundancy -fvtable-verify=std
      -fvtable-verify=preinit -mtrack-speculation", "clang lacks this hardening", LEAVE_OUT),
    ("-finstrument-functions-exclude-*", "clang has no list of functions to leave out",
        "give them the attribute `no_instrument_function`"),
    ("-fnon-call-exceptions", "clang's code cannot throw from a trapping instruction", LEAVE_OUT),
    ("-fsignaling-nans", "clang's optimiser does not keep signalling NaNs", LEAVE_OUT),
    ("-fconcepts -fconcepts-ts", "clang has concepts only as part of C++20", "use `-std=gnu++20`"),
    ("-fmodules-ts", "clang has modules only as part of C++20, in files of another format", "use `-std=gnu++20`"),
    ("-fgnu-tm -fno-weak -fno-extern-tls-init -fwide-exec-charset=* -flive-patching*",
        "clang has nothing of the kind", LEAVE_OUT),
    ("-mtpcs-frame -mtpcs-leaf-frame -mapcs-stack-check -mapcs-reentrant -mcallee-super-interworking
      -mcaller-super-interworking", "clang lacks the procedure call standards that came before the AAPCS", LEAVE_OUT),
    ("-mpoke-function-name", "clang cannot put a function's name before its code", "look the address up with `addr2line`"),
    ("-mstructure-size-boundary=32 -mstructure-size-boundary=64", "clang does not pad every structure",
        "give the structures that need it the attribute `aligned`"),
    ("-mfp16-format=alternative", "clang has only IEEE's half-precision format", "use `-mfp16-format=ieee`"),
    ("-mfdpic", "clang lacks the FDPIC ABI", "`-fropi` and `-frwpi` make code and data that move apart"),
    ("-mno-div -mno-fdiv", "clang uses every instruction of the extensions in `-march`",
        "take the extension out of `-march`; `zmmul` is `m` without division"),
    ("-mpreferred-stack-boundary=2 -mpreferred-stack-boundary=3", "clang aligns the stack as the ABI says",
        "align each stack to 16 bytes, and leave the option out"),
];

/// Options that clang spells in another way.
#[rustfmt::skip]
const RESPELT: &[(&str, &str)] = &[
    // GCC's `-Os` gives up speed for size as only clang's `-Oz` does.
    ("-Os", "-Oz"),
    ("-Ofast", "-O3 -ffast-math"),
    ("-O4 -O5 -O6 -O7 -O8 -O9", "-O3"),
    ("-flto=auto -flto=jobserver", "-flto"),
    ("-fsingle-precision-constant", "-Xclang -cl-single-precision-constant"),
    // Projects give it where a loop must not become a call, as in `memset` itself.
    ("-fno-tree-loop-distribute-patterns",
        "-fno-builtin-memset -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-strlen"),
    // Clang's option also keeps a `switch` from becoming a table of constants.
    ("-fno-tree-switch-conversion", "-fno-jump-tables"),
    ("-fkeep-inline-functions -fkeep-static-functions", "-femit-all-decls"),
    ("-fstack-reuse=none -fstack-reuse=named_vars", "-Xclang -disable-lifetime-markers"),
    ("-fstrict-flex-arrays", "-fstrict-flex-arrays=3"),
    ("-fno-diagnostics-show-caret -fdiagnostics-plain-output", "-fno-caret-diagnostics"),
    ("-g3 -ggdb3", "-g3 -fdebug-macro"),
    ("-gstabs -gstabs+", "-g"),
    ("-gz=zlib-gnu", "-gz"),
    ("-fno-freestanding", "-fhosted"),
    ("-fno-hosted", "-ffreestanding"),
    // Where clang cannot obey it, it would only warn.
    ("-frounding-math", "-frounding-math -Werror=unsupported-floating-point-opt"),
    ("-Wp,-v --verbose", "-v"),
    ("-mword-relocations", "-mno-movt"),
    ("-mbe8", "-Wl,--be8"),
    ("-n", "-Wl,-n"),
    ("-N", "-Wl,-N"),
];

/// Starts of options that clang spells in another way.
const RESPELT_STARTS: [(&str, &str); 3] =
    [("-fmax-errors=", "-ferror-limit="), ("--fixed-", "-ffixed-"), ("--entry=", "-Wl,--entry=")];

/// Options that clang has, but not their `-fno-` forms.
const WITHOUT_OPPOSITE: [&str; 2] = ["trapv", "instrument-functions"];

/// The option that this one takes back, where only leaving both out can do that.
pub fn cancelled_by(flag: &str) -> Option<Arg> {
    let name = flag.strip_prefix("-fno-").filter(|name| WITHOUT_OPPOSITE.contains(name))?;
    Some(Arg::Flag(format!("-f{name}")))
}

/// The parameters of the kernel's address sanitizer, which LLVM has under the same names.
const ASAN_PARAMETERS: &str =
    "asan-stack asan-globals asan-instrument-reads asan-instrument-writes asan-instrumentation-with-call-threshold";

/// What the meaning of some options depends on.
pub struct Context {
    arch: Arch,
    is_thumb: bool,
    is_pic: bool,
    has_only_preprocessed_sources: bool,
}

impl Context {
    pub fn of(arch: Arch, chip: &Chip, args: &[Arg]) -> Self {
        let last = |list| args.iter().filter_map(Arg::flag).rfind(|flag| is_listed(list, flag));
        let is_plain = |arg: &Arg| matches!(arg, Arg::Input(path) if !path.ends_with(".i") && !path.ends_with(".ii"));
        Self {
            arch,
            is_thumb: chip.is_m_profile() || last("-mthumb -marm") == Some("-mthumb"),
            is_pic: last("-fpic -fPIC -fpie -fPIE -fno-pic -fno-PIC -fno-pie -fno-PIE")
                .is_some_and(|flag| !flag.contains("no-")),
            has_only_preprocessed_sources: !args.iter().any(is_plain),
        }
    }
}

/// Clang's arguments for one of GCC's.
pub fn translate(arg: Arg, context: &Context) -> Result<Vec<Arg>> {
    let words = match &arg {
        Arg::Flag(flag) => of_flag(flag, context)?,
        Arg::Pair(option, value) => match option.as_str() {
            "--param" => Some(of_parameter(value)),
            "--entry" => Some(words(["-e", value])),
            "-aux-info" | "-dumpbase" | "-dumpbase-ext" | "-imultiarch" => Some(Vec::new()),
            _ => None,
        },
        Arg::Input(_) => None,
    };
    Ok(words.map_or_else(|| vec![arg], |words| args::parse(&words)))
}

/// `None` if clang takes the flag as it is.
fn of_flag(flag: &str, context: &Context) -> Result<Option<Vec<String>>> {
    // A command's most numerous flags need no search of the lists.
    if ["-I", "-D", "-L", "-l"].iter().any(|start| flag.starts_with(start)) {
        return Ok(None);
    }
    if let Some((_, cause, next_step)) = REFUSED.iter().find(|(list, ..)| is_listed(list, flag)) {
        return Err(refusal(flag, cause, next_step));
    }
    if let Some((_, spelling)) = RESPELT.iter().find(|(list, _)| is_listed(list, flag)) {
        return Ok(Some(words(spelling.split(' '))));
    }
    let with_other_start = |(start, other): &(&str, &str)| Some(format!("{other}{}", flag.strip_prefix(start)?));
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    Ok(if let Some(respelt) = RESPELT_STARTS.iter().find_map(with_other_start) {
        Some(vec![respelt])
    } else if let Some(parameter) = flag.strip_prefix("--param=") {
        Some(of_parameter(parameter))
    } else if flag.strip_prefix("-flto=").is_some_and(is_number) {
        Some(words(["-flto"]))
    } else if let Some(symbol) = flag.strip_prefix("-e").filter(|rest| !rest.is_empty() && !rest.contains('-')) {
        Some(words(["-e", symbol]))
    } else if let Some(words) = in_context(flag, context)? {
        Some(words)
    } else {
        inert::has(flag).then(Vec::new)
    })
}

/// For the options whose effect depends on the target or on other options.
fn in_context(flag: &str, context: &Context) -> Result<Option<Vec<String>>> {
    let is_arm = context.arch == Arch::Arm;
    let unless = |is_idle: bool, cause, next_step| {
        if is_idle { Ok(Some(Vec::new())) } else { Err(refusal(flag, cause, next_step)) }
    };
    match flag {
        "-mgeneral-regs-only" if is_arm => Ok(Some(words(["-mno-implicit-float"]))),
        "-mapcs" | "-mapcs-frame" => unless(
            context.is_thumb,
            "clang makes no APCS frames",
            "`-fno-omit-frame-pointer` gives a chain of AAPCS frames",
        ),
        "-fstrict-volatile-bitfields" => unless(
            !context.arch.is_riscv(),
            "on RISC-V, clang may reach a volatile bit-field with a narrower access than its type's",
            "read and write the whole register, and leave the option out",
        ),
        "-fstack-clash-protection" if is_arm => unless(false, "clang lacks it for 32-bit Arm", LEAVE_OUT),
        "-fpreprocessed" => unless(
            context.has_only_preprocessed_sources,
            "clang tells a preprocessed source only by its name or by `-x`",
            "use `-x cpp-output`",
        ),
        _ if is_listed("-msingle-pic-base -mpic-register=* -mno-pic-data-is-text-relative", flag) => unless(
            !context.is_pic,
            "clang's position-independent code finds its GOT from the program counter, not from a register",
            "`-frwpi` reaches data through r9, but needs other start-up code",
        ),
        _ => Ok(None),
    }
}

/// Nearly all of GCC's parameters only steer its optimiser.
fn of_parameter(parameter: &str) -> Vec<String> {
    match parameter.split('=').next().unwrap_or_default() {
        "ssp-buffer-size" => words(["--param", parameter]),
        name if is_listed(ASAN_PARAMETERS, name) => words(["-mllvm", &format!("-{parameter}")]),
        _ => Vec::new(),
    }
}
