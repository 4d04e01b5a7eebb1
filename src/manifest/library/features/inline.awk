# Prints `inline NAME` for each function that lacks `noinline`, and `in NAME FILE` for its definition. Needs ir.awk.
function field(name,    start) { return (start = index($0, name ": ")) ? substr($0, start + length(name) + 2) : "" }

/^define / { name = first_name($0); group_of[name] = attribute_group($0); if (match($0, /!dbg ![0-9]+/)) place_of[name] = substr($0, RSTART + 6, RLENGTH - 6) }
/^attributes .* noinline / { is_noinline[$2] = 1 }
/^![0-9]+ = distinct !DISubprogram/ { file_of[substr($1, 2)] = substr(field(" file"), 2) + 0 }
/^![0-9]+ = !DIFile/ { path = substr(field("filename"), 2); sub(/".*/, "", path); path_of[substr($1, 2)] = path }

END {
    for (name in group_of) {
        if (!(group_of[name] in is_noinline)) print "inline", symbol(name)
        if (name in place_of) print "in", symbol(name), symbol(path_of[file_of[place_of[name]]])
    }
}
