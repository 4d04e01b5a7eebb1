//! The options of GCC's that change nothing of what the code does, and that clang refuses or warns of.

use super::is_listed;

/// `-f` options, without `-f` or `no-`, that steer GCC's optimiser.
const OPTIMISER: &str = "
    aggressive-loop-optimizations align-jumps align-jumps=* align-labels align-labels=* align-loops align-loops=*
    allocation-dce allow-store-data-races argument-alias argument-noalias* auto-inc-dec bit-tests branch-count-reg
    branch-probabilities branch-target-load-optimize* btr-bb-exclusive caller-saves check-data-deps code-hoisting
    combine-stack-adjustments compare-elim conserve-stack cprop-registers crossjumping cse-follow-jumps
    cse-skip-blocks dce declone-ctor-dtor default-inline defer-pop delayed-branch delete-dead-exceptions
    devirtualize devirtualize-at-ltrans devirtualize-speculatively dse early-inlining expensive-optimizations
    float-store fold-mem-offsets fold-simple-inlines force-addr forward-propagate fp-int-builtin-inexact
    function-cse gcse gcse-after-reload gcse-las gcse-lm gcse-sm graphite graphite-identity guess-branch-probability
    harden-compares harden-conditional-branches hoist-adjacent-loads if-conversion if-conversion2 indirect-inlining
    inline-atomics inline-functions-called-once inline-limit-* inline-limit=* inline-small-functions
    inline-stringops* ipa-bit-cp ipa-cp ipa-cp-alignment ipa-cp-clone ipa-icf ipa-icf-functions ipa-icf-variables
    ipa-matrix-reorg ipa-modref ipa-profile ipa-pta ipa-pure-const ipa-ra ipa-reference ipa-reference-addressable
    ipa-sra ipa-stack-alignment ipa-strict-aliasing ipa-struct-reorg ipa-vrp ira-algorithm=* ira-hoist-pressure
    ira-loop-pressure ira-region=* ira-share-save-slots ira-share-spill-slots ira-verbose=*
    isolate-erroneous-paths-attribute isolate-erroneous-paths-dereference ivopts keep-gc-roots-live
    late-combine-instructions lifetime-dse lifetime-dse=* limit-function-alignment live-range-shrinkage loop-block
    loop-flatten loop-interchange loop-nest-optimize loop-optimize loop-parallelize-all loop-strip-mine
    loop-unroll-and-jam lra-remat lto-compression-level=* lto-odr-type-merging lto-partition=* lto-report
    lto-report-wpa merge-constants modulo-sched modulo-sched-allow-regmoves move-loop-invariants move-loop-stores
    nothrow-opt opt-info opt-info-* optimize-register-move optimize-strlen partial-inlining peel-loops peephole
    peephole2 predictive-commoning prefetch-loop-arrays printf-return-value profile-correction
    profile-partial-training profile-reorder-functions profile-values ree reg-struct-return regmove rename-registers
    reorder-blocks reorder-blocks-algorithm=* reorder-blocks-and-partition reorder-functions rerun-cse-after-loop
    rerun-loop-opt reschedule-modulo-scheduled-loops sched-critical-path-heuristic sched-dep-count-heuristic
    sched-group-heuristic sched-interblock sched-last-insn-heuristic sched-pressure sched-rank-heuristic sched-spec
    sched-spec-insn-heuristic sched-spec-load sched-spec-load-dangerous sched-stalled-insns sched-stalled-insns-dep
    sched-stalled-insns-dep=* sched-stalled-insns=* sched-verbose=* sched2-use-superblocks sched2-use-traces
    schedule-fusion schedule-insns schedule-insns2 section-anchors see sel-sched-pipelining
    sel-sched-pipelining-outer-loops sel-sched-reschedule-pipelined selective-scheduling selective-scheduling2
    shrink-wrap shrink-wrap-separate signaling-nans simd-cost-model=* single-precision-constant
    split-ivs-in-unroller split-loops split-paths split-wide-types split-wide-types-early ssa-backprop ssa-phiopt
    stack-protector-explicit stack-reuse=* statement-frontiers stdarg-opt store-merging strength-reduce thread-jumps
    toplevel-reorder tracer tree-bit-ccp tree-builtin-call-dce tree-ccp tree-ch tree-coalesce-inlined-vars
    tree-coalesce-vars tree-copy-prop tree-copyrename tree-cselim tree-dce tree-dominator-opts tree-dse
    tree-forwprop tree-fre tree-loop-distribute-patterns tree-loop-distribution tree-loop-if-convert
    tree-loop-if-convert-stores tree-loop-im tree-loop-ivcanon tree-loop-linear tree-loop-optimize
    tree-loop-vectorize tree-lrs tree-parallelize-loops=* tree-partial-pre tree-phiprop tree-pre tree-pta
    tree-reassoc tree-scev-cprop tree-sink tree-slsr tree-sra tree-store-* tree-switch-conversion tree-tail-merge
    tree-ter tree-vect-loop-version tree-vectorizer-verbose=* tree-vrp unconstrained-commons unit-at-a-time
    unroll-all-loops unroll-completely-grow-size unsafe-loop-optimizations unswitch-loops use-linker-plugin
    var-tracking var-tracking-assignments var-tracking-assignments-toggle var-tracking-uninit
    variable-expansion-in-unroller vect-cost-model vect-cost-model=* version-loops-for-strides vpt web whole-program
    zee";

/// The same for reports, diagnostics and debug information, and for what clang does either way. Where one direction
/// has an effect, `switches` translates or refuses it first.
const OTHER_F: &str = "
    abi-compat-version=* abi-version=0 allow-parameterless-variadic-functions analyzer* callgraph-info*
    canonical-system-headers checking* compare-debug* concepts concepts-diagnostics-depth=* cond-mismatch
    conserve-space constexpr-cache-depth=* constexpr-fp-except constexpr-loop-limit=* constexpr-ops-limit=*
    cyclomatic-complexity debug-cpp deduce-init-list diagnostics-add-output=* diagnostics-column-*
    diagnostics-escape-format=* diagnostics-format=* diagnostics-generate-patch diagnostics-minimum-margin-width=*
    diagnostics-path-format=* diagnostics-show-caret diagnostics-show-cwe diagnostics-show-labels
    diagnostics-show-path-depths diagnostics-urls* dump-* elide-type eliminate-dwarf2-dups emit-class-debug-always
    emit-struct-debug-* enforce-eh-specs ext-numeric-literals extended-identifiers extern-tls-init gnat-encodings=*
    gnu-unique implicit-constexpr implicit-inline-templates inhibit-size-directive keep-inline-functions
    keep-static-functions lang-info-* large-source-files leading-underscore max-include-depth=* mem-report*
    merge-debug-strings new-inheriting-ctors new-ttp-matching non-call-exceptions nonansi-builtins optional-diags
    pcc-struct-return pch-deps permitted-flt-eval-methods=* post-ipa-mem-report pre-ipa-mem-report pretty-templates
    profile-abs-path profile-report profile-reproducible=* report-bug signed-bitfields sso-struct=native stack-check
    stack-check=no stack-limit stats strict-volatile-bitfields strong-eval-order* sync-libcalls time-report-details
    track-macro-expansion* trampolines unsigned-bitfields use-cxa-get-exception-ptr vtable-verify=none weak
    working-directory";

/// The same for `-m`. Interworking is part of the EABI, and the rest is tuning.
const M: &str = "
    abort-on-noreturn align-data=* apcs apcs-frame asm-syntax-unified be32 branch-cost=* csr-check div
    explicit-relocs* fdiv fix-cortex-m3-ldrd flip-thumb fp16-format=ieee fp16-format=none inline-atomics inline-str*
    isa-spec=* low-precision-* neon-for-64bits override=* pc-relative-literal-loads pic-data-is-text-relative plt
    poke-function-name preferred-stack-boundary=4 print-tune-info riscv-attribute sched-prolog shorten-memrefs
    single-pic-base slow-flash-data structure-size-boundary=8 thumb-interwork tls-dialect=gnu tp=auto tpcs-frame
    tpcs-leaf-frame vectorize-with-neon-* verbose-cost-dump word-relocations";

/// The same for `-g`.
const G: &str = "
    as-loc-support as-locview-support describe-dies inline-points internal-reset-location-views statement-frontiers
    variable-location-views*";

/// Whole options.
const OTHERS: &str = "
    -Q -aux-info=* -dA -dP -dp -fbuiltin-* -fno-random-seed -fno-time-report -ftrapping-math -pass-exit-codes -remap";

/// GCC's warnings that some clang lacks, or lacks a level of, without `-W`. The commonest others spare a question.
pub const GCC_WARNINGS: &str = "
    abi abi-tag aggressive-loop-optimizations aligned-new all alloc-size alloc-size-larger-than alloc-zero
    alloca-larger-than analyzer-* arith-conversion array-bounds array-compare array-parameter attribute-alias
    bidi-chars bool-compare builtin-declaration-mismatch c11-c2x-compat c90-c99-compat c99-c11-compat
    calloc-transposed-args cannot-profile cast-align catch-value class-memaccess clobbered comma-subscript
    conditionally-supported coverage-invalid-line-number coverage-mismatch dangling-pointer dangling-reference
    declaration-missing-parameter-type designated-init discarded-array-qualifiers discarded-qualifiers
    duplicated-branches duplicated-cond enum-int-mismatch error extra flex-array-member-not-at-end format
    format-contains-nul format-diag format-overflow format-truncation hardened hsa if-not-aligned
    implicit-fallthrough inherited-variadic-ctor init-list-lifetime interference-size invalid-imported-macros
    invalid-memory-model invalid-utf8 jump-misses-init larger-than larger-than-* literal-suffix logical-op
    lto-type-mismatch maybe-uninitialized memset-elt-size mismatched-dealloc mismatched-new-delete
    missing-attributes missing-parameter-type missing-profile missing-requires missing-template-keyword
    multiple-inheritance multistatement-macros namespaces noexcept non-template-friend nonnull-compare normalized
    nrvo old-style-declaration openacc-parallelism openmp-simd override-init-side-effects packed
    packed-bitfield-compat packed-not-aligned placement-new pmf-conversions prio-ctor-dtor redundant-tags restrict
    return-mismatch scalar-storage-order shadow shadow-compatible-local shadow-local shift-overflow
    sized-deallocation stack-usage strict-aliasing strict-flex-arrays strict-null-sentinel strict-overflow
    stringop-overflow stringop-overread stringop-truncation subobject-linkage suggest-attribute
    suggest-final-methods suggest-final-types switch-outside-range switch-unreachable sync-nand templates terminate
    traditional traditional-conversion trampolines trivial-auto-var-init tsan unsafe-loop-optimizations
    unsuffixed-float-constants unused-but-set-parameter unused-but-set-variable unused-const-variable use-after-free
    useless-cast vector-operation-performance vexing-parse virtual-inheritance virtual-move-assign vla-larger-than
    vla-parameter volatile xor-used-as-pow zero-length-bounds";

pub fn has(flag: &str) -> bool {
    let Some((kind, name)) = flag.split_at_checked(2) else { return false };
    let name = name.strip_prefix("no-").unwrap_or(name);
    let is_of_kind = match kind {
        "-f" => is_listed(OPTIMISER, name) || is_listed(OTHER_F, name),
        "-m" => is_listed(M, name),
        "-g" => is_listed(G, name),
        _ => false,
    };
    is_of_kind || is_listed(OTHERS, flag)
}
