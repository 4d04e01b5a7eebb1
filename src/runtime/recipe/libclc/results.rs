//! Mends of libclc's arithmetic, where a function gives another result than OpenCL defines.

use super::places;
use crate::engine::Fix;

/// The name of a fix, the faulty code, and what replaces it. A version without that code needs no fix.
const EDITS: [(&str, &str, &str); 16] = [
    // `pow` and its kin limit a huge exponent, but not `vt`, the exponent's low part.
    ("underflow", r"\bv = v > max_exp_arg \? 1000\.0", "vt = v > max_exp_arg || v < min_exp_arg ? 0.0 : vt; $0"),
    // Below 2^-63 the reflection of a negative argument overflows. From 2^-30 down, the logarithm alone is exact.
    ("gamma", r"absx < 0x1\.0p-70f", "absx < 0x1.0p-30f"),
    ("gamma", r"(\*signp = 1;\s*return )x;", "${1}absx;"),
    ("signed-zero", r"(cos\(x\);[\s\\]*return )(__clc_sin\(x\));", "${1}x == 0 ? x : $2;"),
    // Beside a NaN, `e + n` must not overflow.
    (
        "ldexp",
        r"int v = e \+ n;",
        "if (x != x) return x; int v = e + (n > 0x1000 ? 0x1000 : n < -0x1000 ? -0x1000 : n);",
    ),
    // `__clc_rti` rounds away from zero, but only to a power of two that may be below the smallest `half`.
    (
        "rounding",
        r"const (float|double) inf = \w*copysign\(",
        "if (x != 0 && x > -0x1p-24f && x < 0x1p-24f) return x < 0 ? -0x1p-24f : 0x1p-24f; $0",
    ),
    // A NaN saturates to 0. Version 19 writes its conversions with a script, and also misses the upper limit itself.
    ("saturation", r"( y = __CLC_FUNCTION_[SU]\()x\);", "${1}x == x ? x : (__CLC_GENTYPE)0);"),
    ("saturation", r"( y = convert_\{DST\}\{N\}\()x\);(\s*y = select)", "${1}x == x ? x : ({SRC}{N})0);$2"),
    ("saturation", r"\(x > (\(\{SRC\}\{N\}\)\{DST_MAX\})", "(x >= $1"),
    ("saturation", r"return x > 0 (\? (INT|LONG)_MAX :)", "return x >= 0 $1"),
    ("rounding", r#"( +)print\("  \{DST\}\{N\} r = convert_"#, BELOW_THE_LIMIT),
    // `rootn` takes the lowest binade of `float` for subnormal, and flushes it.
    ("underflow", r"\w*fp32_subnormals_supported\(\)(\s*\? expylogx \*)", "1$1"),
    // From 64 on, the sum of the two terms loses a bit, which `exp` magnifies.
    ("erfc", r"exp\(mad\(-z, z, -0\.5625f\)\)", "exp(-z * z) * 0.569782825f"),
    ("signed-zero", r"r = t < 0 \? r : t;", "r = t < 0 || (t == 0 && ix < 0) ? r : t;"),
    // NVIDIA's instruction for `fabs` leaves a NaN its sign, which these two would take for part of the exponent.
    ("negative-nan", r"res1 = xexp < -56 \? 0\.5 : res1;", "$0 res1 = x != x ? x : res1;"),
    ("negative-nan", r"(_LONGN t = ai == 0 \| e == 1025);", "$1 | x != x;"),
];

/// For version 19's script. It finds out which way an integer was rounded by converting it back, which fails if the
/// result is beyond the integers' range. So what is to be rounded down is first limited to the largest exact value.
const BELOW_THE_LIMIT: &str = r#"${1}if src in int_types and dst != "half" and mode != "_rtp":
${1}    bits = 8 * sizeof_type[src] - (src not in unsigned_types)
${1}    inexact = max(bits - (24 if dst == "float" else 53), 0)
${1}    print("  x = min(x, (%s%s)%dUL);" % (src, size, (1 << bits) - (1 << inexact)))
$0"#;

/// `folder` is libclc's within the source.
pub fn fixes(folder: &str) -> Vec<Fix> {
    let edit = |(name, faulty, mended)| Fix::replace(name, &[folder], faulty, mended).needed_with(faulty);
    let mut fixes = Vec::from(EDITS.map(edit));
    // `maths.cl` and `integers.cl` have these instead.
    for (name, line) in [("gamma", r"math/tgamma\.cl\r?\n"), ("saturation", r"integer/mad_sat\.cl\r?\n")] {
        fixes.push(Fix::replace(name, &places(folder, "generic", "SOURCES"), line, ""));
    }
    for name in odd_functions() {
        // libclc derives the name of the implementation from that of the function.
        let rename = format!("#define {name} __plain_{name}\n#define __clc___plain_{name} __clc_{name}\n");
        fixes.push(Fix::wrap("signed-zero", &places(folder, "generic", &format!("math/{name}.cl")), &rename, ""));
    }
    fixes
}

/// The functions that `maths.cl` wraps, since for a `double` libclc's give 0 for -0.
fn odd_functions() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../support/opencl/maths.cl").lines();
    lines.filter_map(|line| line.strip_prefix("KEEPS_SIGN_OF_ZERO(")?.strip_suffix(')'))
}
