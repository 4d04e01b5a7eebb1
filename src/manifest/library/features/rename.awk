# Lists in RENAMES a new name for each copy of an inline function, template or vtable in a featured object, and prints
# the object's notes for check.awk. Needs elf.awk, and the FACTS of plain.awk or gcc_probe.awk.

function group_of(name) { return (section_of[name] in group_of_section) ? group_of_section[section_of[name]] : "" }
function is_mergeable(name) { return binding[name] != "GLOBAL" || group_of(name) != "" }
function is_code(name) { return type[name] == "FUNC" || (type[name] == "NOTYPE" && section_name[section_of[name]] ~ /^\.text/) }
function is_copy(name) { return ENVIRON["ASK"] != "nobody" && is_mergeable(name) && (is_code(name) || name ~ /^_ZT[VTC]/) && !(name in keeps) }

function rename(name) {
    if (!(name in is_renamed)) print name, name suffix >ENVIRON["RENAMES"]
    is_renamed[name] = 1
}

function refuse(name, cause) {
    print "error: `" ENVIRON["SHOWN_SOURCE"] "` is built with added features, and has code that runs at start-up or exit on any core" >"/dev/stderr"
    print "  " cause " `" name "`" >"/dev/stderr"
    print "hint: move that to a file without the features, or into a function's static; `features_at_start_up = true` allows it" >"/dev/stderr"
    exit 1
}

# GCC's code cannot be compiled again with other features, so only the start-up code of <iostream> is known to be safe.
function check_gcc_start_up(    number, section, i, name, entry, has_iostream) {
    for (number in section_name) {
        section = section_name[number]
        if (section !~ /^\.((preinit|init|fini)_array|[cd]tors)|^\.text.*(_GLOBAL__sub_|__static_initialization_and)/) continue
        for (i = 1; i <= referents[section]; i++) {
            name = referent[section, i]
            if (name ~ /_GLOBAL__sub_/) entry = name
            else if (name ~ /ios_base4Init/) has_iostream = 1
            else if (name !~ /__static_initialization_and|__ioinit|__dso_handle|_atexit$|_GLOBAL_OFFSET_TABLE_|get_pc_thunk|^\.L[0-9]/) refuse(without_section(name), "it uses")
        }
    }
    if (entry != "" && !has_iostream) refuse(without_section(entry), "it is")
}

function without_section(name) { sub(/^\.(text(\.startup|\.exit)?|bss|data|rodata)\./, "", name); return name }

function note_gcc_pointers(name,    section, i, to) {
    section = section_name[section_of[name]]
    for (i = 1; i <= referents[section]; i++) {
        to = referent[section, i]
        if ((to in is_renamed) || to ~ /^\.text/) { print "pins", name, without_section(to); return }
    }
}

BEGIN {
    while ((getline <ENVIRON["FACTS"]) > 0) {
        if ($1 == "keeps") keeps[$2] = 1
        else if ($1 == "plain") { is_plain[$2] = 1; has_plain = 1 }
        else if ($1 == "refuses") { if (refused == "" || $2 < refused) refused = $2 }
        else if ($1 == "yields") { if (!yielded++ || $2 < first_yielded) first_yielded = $2 }
        else print
    }
    # Another file with the same features would not have made the same functions plain.
    suffix = has_plain ? ENVIRON["OWN_SUFFIX"] : ENVIRON["SUFFIX"]
}

END {
    if (refused != "") refuse(refused, "intrinsics, assembly or vector arguments tie the features to")
    if (ENVIRON["ASK"] == "gcc" && !ENVIRON["FEATURES_AT_START_UP"]) check_gcc_start_up()
    if (yielded) {
        print "note: `" ENVIRON["SHOWN_SOURCE"] "` has `" first_yielded "`" (yielded > 1 ? " and " (yielded - 1) " more" : "") " without the added features" >"/dev/stderr"
        print "  plain code may use a weak function, or one that a header defines, in place of its own" >"/dev/stderr"
    }
    # The linker takes or drops a group as a whole.
    for (i = 1; i <= global_count; i++) if (!is_copy(globals[i])) stays[group_of(globals[i])] = 1
    for (i = 1; i <= global_count; i++) {
        name = globals[i]
        group = group_of(name)
        if (is_copy(name) && (group == "" || !(group in stays))) {
            rename(name)
            if (group != "") rename(group)
        }
    }
    for (i = 1; i <= global_count; i++) {
        name = globals[i]
        if ((name in is_renamed) || (name in is_plain)) continue
        if (is_code(name)) print (is_mergeable(name) ? "offers" : "defines"), name
        else if (ENVIRON["ASK"] == "gcc" && is_mergeable(name)) note_gcc_pointers(name)
    }
}
