# Holds the notes of featured objects against the SYMBOLS of all objects, as `nm -A -P` prints them.
# In its input, each line `set NAME FEATURE...` is followed by the objects that have those features.

# Whether code for one set of features runs wherever code for the other does.
function runs_with(lender, borrower,    features, i) {
    for (i = split(features_of[lender], features, " "); i > 0; i--) if (!((borrower, features[i]) in has_feature)) return 0
    return 1
}

function shown(object) { sub(/^[^\/]*\/objects\//, "", object); sub(/\.o$/, "", object); return object }

function report(name, fact, cause, hint) {
    if (name in is_reported) return
    is_reported[name] = 1
    if (++problems <= MOST_SHOWN) printf "error: %s\n  %s\nhint: %s\n", fact, cause, hint
}

function read_notes(object,    file, status, count) {
    file = object ".notes"
    while ((status = (getline <file)) > 0) {
        if ($1 == "defines" || $1 == "offers") featured_definer[$2] = object
        if ($1 == "starts") { started[++starts] = $2; starter[starts] = object }
        else if ($1 != "defines") { count = ++notes[$2]; kind[$2, count] = $1; noter[$2, count] = object; pinned[$2, count] = $3 }
    }
    if (status < 0) report(file, "`" file "` is missing", "it is made with the object", "delete `" object "`, and build again")
    close(file)
}

function check_use(name, borrower, is_defined, is_weak,    i, lender, both) {
    for (i = 1; i <= notes[name]; i++) {
        lender = noter[name, i]
        if (runs_with(set_of[lender], set_of[borrower])) continue
        both = "`" shown(lender) "` is built with features that `" shown(borrower) "` lacks"
        if (kind[name, i] == "inline" && (is_weak || !is_defined))
            report(name, both ", and would lend it the inline function `" name "`", "it holds that function's external definition or explicit instantiation", "move that to a file without the features, or make the function `static`")
        else if (kind[name, i] == "offers" && is_weak)
            report(name, both ", and would lend it `" name "`", "both define it, the first as an explicit instantiation or a weak function, and the linker takes either", "define it in only one of them, or give the featured one a name of its own")
        else if (kind[name, i] == "pins" && is_defined)
            report(name, both ", and would lend it `" pinned[name, i] "`", "both define `" name "`, which leads to that function, and the linker takes either", "define the variable in one file without the features, or make it `static`")
    }
}

BEGIN { MOST_SHOWN = 10 }

$1 == "set" {
    set = $2
    features_of[set] = ""
    for (i = 3; i <= NF; i++) { has_feature[set, $i] = 1; features_of[set] = features_of[set] " " $i }
    next
}
NF { set_of[$1] = set; if (features_of[set] != "") read_notes($1) }

END {
    while ((getline <ENVIRON["SYMBOLS"]) > 0) {
        if ($2 in notes) check_use($2, substr($1, 1, length($1) - 1), $3 !~ /^[Uwv]$/, $3 ~ /^[WVu]$/)
    }
    for (i = 1; i <= starts; i++) {
        name = started[i]
        if (name in featured_definer)
            report(name, "`" shown(starter[i]) "` calls `" name "` at start-up or exit, on any core", "`" shown(featured_definer[name]) "` defines it, and is built with added features", "move the call to a file without the features, or into a function's static; `features_at_start_up = true` allows it")
    }
    if (problems > MOST_SHOWN) print "and " (problems - MOST_SHOWN) " more"
    exit (problems > 0)
}
