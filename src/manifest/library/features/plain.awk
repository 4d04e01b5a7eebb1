# Finds the functions in a featured file's IR that can run on a plain core whatever their names: start-up code, and what
# stays shared with other files. Writes the IR to EDITED with PLAIN_CPU and PLAIN_FEATURES on those, if there are any.
# Needs ir.awk, and in SEEN what visible.awk printed. Prints facts for rename.awk:
#   keeps NAME      other files may need this definition, so it keeps its name
#   plain NAME      it is now compiled without the features
#   yields NAME     it is plain, though the user may have meant it as an entry to the featured code
#   inline NAME     it is inline, keeps its name, and cannot do without the features
#   pins DATA NAME  shared data leads to a function that cannot do without them
#   starts NAME     start-up code calls it, in another file
#   refuses NAME    start-up code calls it, and it cannot do without them

function linkage_of(word) { return word ~ /^(private|internal|available_externally|linkonce(_odr)?|weak(_odr)?|external|extern_weak|appending)$/ ? word : "strong" }
function is_copy(name) { return linkage[name] ~ /^linkonce/ || name ~ /^"?_ZTW/ }
function is_local(name) { return linkage[name] ~ /^(private|internal)$/ }
function is_vtable(name) { return name ~ /^"?_ZT[VTC]/ }
function is_standard(name) { return name ~ /^"?_Z(NK?)?S[tabsiod]/ }
function is_defined(name) { return linkage[name] != "" && linkage[name] !~ /^(available_externally|extern)/ }

# An explicit instantiation is a deliberate entry to the featured code, unless other files have its definition too.
function is_shared_function(name) {
    if (!(name in is_function) || !is_defined(name) || is_copy(name) || is_local(name)) return 0
    if (linkage[name] == "weak") return 1
    if (linkage[name] == "weak_odr") return (symbol(name) in is_inline) || (symbol(name) in is_visible) || is_standard(name)
    return ENVIRON["LANGUAGE_OF_SOURCE"] == "c" && (symbol(name) in is_inline)
}

# Whether it is there only on behalf of what refers to it.
function is_dependent(name) { return is_copy(name) || is_local(name) || is_shared_function(name) }

function add_edge(from, to, is_call) {
    if (!((from, to) in edge)) {
        edge[from, to] = 0
        target[from, ++targets[from]] = to
        origin[to, ++origins[to]] = from
    }
    if (is_call) edge[from, to] = 1
}

function add_edges(from, text, are_calls,    parts, count, i, name) {
    count = split(text, parts, "@")
    for (i = 2; i <= count; i++) {
        name = leading_name(parts[i])
        if (name != "") add_edge(from, name, are_calls || substr(parts[i], length(name) + 1, 1) == "(")
    }
}

# Such as `void,ptr,i32`, for the function or call whose name starts at `place`.
function signature(line, place,    words, result, depth, at_start, in_word, c) {
    c = split(substr(line, 1, place - 1), words, " ")
    result = words[c]
    line = substr(line, place)
    line = substr(line, index(line, "(") + 1)
    at_start = 1
    for (place = 1; depth >= 0 && (c = substr(line, place, 1)) != ""; place++) {
        if (c == "(") depth++
        else if (c == ")") depth--
        else if (c == "," && !depth) at_start = 1
        else if (c == " ") in_word = 0
        else if (at_start) { result = result "," c; at_start = 0; in_word = 1 }
        else if (in_word && !depth) result = result c
    }
    return result
}

# Whether the features decide how one of its vectors is passed. With Neon or SSE2, those of up to 128 bits are settled.
function has_wide_vector(line,    parts, element) {
    while (match(line, /<[0-9]+ x [a-z0-9]+/)) {
        split(substr(line, RSTART + 1, RLENGTH - 1), parts, " ")
        line = substr(line, RSTART + RLENGTH)
        element = parts[3] ~ /^i/ ? substr(parts[3], 2) : parts[3] ~ /half|bfloat/ ? 16 : parts[3] == "float" ? 32 : 64
        if (parts[1] * element > 128 || ENVIRON["PLAIN_FEATURES"] !~ /\+(neon|sse2)(,|$)/) return 1
    }
    return 0
}

function read_instruction(line) {
    if (line ~ /<vscale x |@llvm\.(aarch64|arm|riscv|x86|vscale)\.|target\("/) needs_features[current] = 1
    # What is handed to `atexit` runs on any core too.
    if (index(line, "@")) add_edges(current, line, line ~ /@[a-z_]*at(_quick_)?exit\(/)
    if (line !~ / (call|invoke|callbr) / || line ~ /@llvm\./) return
    if (line ~ / asm [a-z ]*"[^"]/) needs_features[current] = 1
    if (has_wide_vector(line)) passes_vector[current, match(line, /@("[^"]*"|[-A-Za-z0-9$._]+)\(/) ? first_name(substr(line, RSTART)) : ""] = 1
    if (match(line, /%[-A-Za-z0-9$._]+\(/)) pointer_calls[current] = pointer_calls[current] " " signature(line, RSTART)
}

function read_variable(line,    name, rest, words) {
    name = first_name(line)
    rest = substr(line, length(name) + 5)
    split(substr(rest, 1, 40), words, " ")
    linkage[name] = linkage_of(words[1])
    if (name ~ /^llvm\.(compiler\.)?used$|^llvm\.global\.annotations$/) return
    is_start_list[name] = name ~ /^llvm\.global_[cd]tors$/ || rest ~ /section "\.((preinit|init|fini)_array|[cd]tors)/
    is_variable[name] = 1
    gsub(/ c"[^"]*"/, "", rest)
    if (rest ~ /^([a-z_]+ )*ifunc /) is_start_list[name] = 1
    if (rest ~ /^([a-z_]+ )*alias /) aliased[name] = first_name(rest)
    add_edges(name, rest, name in aliased)
}

# Gives all that leads to a function that needs the features that function's name.
function spread(reached, by_calls_only,    queue, last, head, name, i, from) {
    for (name in needs_features) reached[queue[++last] = name] = name
    for (head = 1; head <= last; head++) {
        name = queue[head]
        if (!is_dependent(name)) continue
        for (i = 1; i <= origins[name]; i++) {
            from = origin[name, i]
            if (!(from in reached) && (edge[from, name] || !by_calls_only)) reached[queue[++last] = from] = reached[name]
        }
    }
}

function make_shared_code_plain(    queue, seen, last, head, name, i, to) {
    for (name in is_function) if (is_shared_function(name) || (name in initialises)) seen[queue[++last] = name] = 1
    for (name in is_variable) if (is_shared_data(name)) seen[queue[++last] = name] = 1
    for (head = 1; head <= last; head++) {
        name = queue[head]
        if (name in is_function) {
            if (name in calls_featured) continue
            is_plain[name] = 1
        }
        for (i = 1; i <= targets[name]; i++) {
            to = target[name, i]
            if (!(to in seen) && is_dependent(to)) seen[queue[++last] = to] = 1
        }
    }
}

# A vtable that each file makes for itself is renamed instead, and so keeps the features.
function is_shared_data(name) {
    if ((name in aliased) || !is_defined(name)) return 0
    return is_vtable(name) ? !is_copy(name) && !is_local(name) : linkage[name] ~ /^(linkonce|weak)/
}

# Start-up code certainly runs what it calls. It may run a function whose address it has, if it calls through a pointer of
# that type. Any other address is just being stored, as when a kernel registers itself.
function make_start_up_plain(    name, i, to, before) {
    for (name in is_start_list) {
        for (i = 1; is_start_list[name] && i <= targets[name]; i++) if ((to = target[name, i]) in is_function) enter(to, CERTAIN)
    }
    do {
        before = entered
        while (left < entered) { left++; leave(entered_name[left], entered_how[left]) }
        for (name in is_function) {
            if (how_reached[name] == ADDRESS && (type_of[name] in is_called_type)) enter(name, POSSIBLE)
        }
    } while (entered > before)
}

function enter(name, how) {
    if (how_reached[name] >= how) return
    how_reached[name] = how
    entered_name[++entered] = name
    entered_how[entered] = how
}

function leave(name, how,    i, types) {
    if (name in is_function) {
        if (how == ADDRESS || (how == POSSIBLE && (name in calls_featured))) return
        if (name in needs_features) { print "refuses", symbol(name); return }
        is_plain[name] = 1
        for (i = split(pointer_calls[name], types, " "); i > 0; i--) is_called_type[types[i]] = 1
    } else if (!is_defined(name)) {
        if (how == CERTAIN) print "starts", symbol(name)
        return
    }
    for (i = 1; i <= targets[name]; i++) enter(target[name, i], edge[name, target[name, i]] ? how : ADDRESS)
}

function write_edited(    line, group, edited) {
    edited = ENVIRON["EDITED"]
    while ((getline line <FILENAME) > 0) {
        if (line ~ /^define / && (first_name(line) in is_plain)) sub(/ #[0-9]+/, " " plain_group(attribute_group(line)), line)
        print line >edited
        if (line !~ /^attributes /) continue
        group = attribute_group(line)
        gsub(/ "target-(cpu|features)"="[^"]*"| vscale_range\([0-9,]*\)/, "", line)
        sub(/#[0-9]+ = [{]/, plain_group(group) " = { \"target-cpu\"=\"" ENVIRON["PLAIN_CPU"] "\" \"target-features\"=\"" ENVIRON["PLAIN_FEATURES"] "\"", line)
        print line >edited
    }
}

function plain_group(group) { return "#" (substr(group, 2) + groups) }

function print_facts(name,    code) {
    code = (name in aliased) ? aliased[name] : name
    if (is_defined(name) && !is_copy(name) && !is_local(name)) print "keeps", symbol(name)
    if (code in is_plain) print "plain", symbol(name)
    else if (is_shared_function(code) && ((symbol(code) in is_inline) || is_standard(code))) print "inline", symbol(name)
    if ((name in is_plain) && is_shared_function(name) && !is_standard(name) && name !~ /^"?_ZT/) print "yields", symbol(name)
    if (!(name in leads_to_featured)) return
    if (name in initialises) print "pins", symbol(initialises[name]), symbol(leads_to_featured[name])
    else if (!(name in is_function) && is_shared_data(name)) print "pins", symbol(name), symbol(leads_to_featured[name])
}

BEGIN {
    ADDRESS = 1; POSSIBLE = 2; CERTAIN = 3
    while ((getline <ENVIRON["SEEN"]) > 0) if ($1 == "inline") is_inline[$2] = 1; else is_visible[$2] = 1
}

current != "" { if ($0 == "}") current = ""; else read_instruction($0); next }
/^@/ { read_variable($0) }
/^attributes / { groups++ }
/^attributes .* alwaysinline / { is_always_inlined[$2] = 1 }
/^attributes .*"aarch64_(pstate_sm|new_z|in_z|out_z|inout_z)/ { is_streaming[$2] = 1 }

/^define / {
    current = first_name($0)
    linkage[current] = linkage_of($2)
    if (!is_defined(current)) next
    is_function[current] = 1
    group_of[current] = attribute_group($0)
    type_of[current] = signature($0, index($0, "@"))
    if (/<vscale x |target\("/) needs_features[current] = 1
    if (has_wide_vector($0)) passes_vector[current, current] = 1
    # The initialiser of an inline variable lies in the variable's group, and variables come first in the IR.
    if (match($0, / comdat\(\$/) && ((name = leading_name(substr($0, RSTART + RLENGTH))) in is_variable) && !(name in aliased)) initialises[current] = name
}

END {
    for (name in is_function) if (group_of[name] in is_streaming) needs_features[name] = 1
    for (pair in passes_vector) {
        split(pair, caller_and_callee, SUBSEP)
        if (!(group_of[caller_and_callee[2]] in is_always_inlined)) needs_features[caller_and_callee[1]] = 1
    }
    spread(calls_featured, 1)
    spread(leads_to_featured, 0)
    make_shared_code_plain()
    if (!ENVIRON["FEATURES_AT_START_UP"]) make_start_up_plain()
    for (name in is_function) print_facts(name)
    for (name in is_variable) print_facts(name)
    for (name in is_plain) { write_edited(); break }
}
