# Read before each command, so that it sees what it would under `crosskiln build`, and lists all that it read.
# shellcheck disable=SC2013 # Each name is one word.
for name in $(awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }'); do
    case $name in KEPT_NAMES) ;; *) unset "$name" ;; esac
done

# Prints a rule for TARGET and each line of the input. `unknown` is never there, so the step runs every time.
as_rules() {
    TARGET=$1 awk '{ gsub(/[ #]/, "\\\\&"); gsub(/\$/, "$$"); print ENVIRON["TARGET"] ": " $0; print $0 ":" }'
}

unescaped() {
    sed 's/\\\([ #]\)/\1/g; s/\$\$/$/g'
}

# usage: list_assembled OUTPUT SOURCE FOLDER...
# No compiler lists the files of `.incbin` and `.include`.
list_assembled() {
    output=$1 source=$2
    shift 2
    { printf '%s\n' "$source" && sed -n '\|^/usr/|d; s/:$//p' "$output.d" | unescaped; } | FOLDERS=$(printf '%s\n' "$@") awk '
        function scan(file, line, names, name, places, count, i, found, path) {
            if (seen[file]++) return
            while ((getline line <file) > 0)
                if (match(tolower(line), /\.(incbin|include[ \t]+\\?")[ \t]*\\?"?/)) {
                    name = substr(line, RSTART + RLENGTH); sub(/["\\].*/, "", name); names[name]
                }
            close(file)
            count = split(ENVIRON["FOLDERS"], places, "\n")
            places[0] = file; sub(/\/[^\/]*$/, "", places[0])
            for (name in names) {
                found = 0
                for (i = 0; i <= count && name != ""; i++) {
                    path = name ~ /^\// ? name : places[i] "/" name
                    if (path in seen || (getline line <path) >= 0) { close(path); found = 1; print path; scan(path) }
                }
                if (!found) print "unknown"
            }
        }
        { scan($0) }' | as_rules "$output" >"$output.more" && cat "$output.more" >>"$output.d" && rm "$output.more"
}

# usage: link_and_list OUTPUT COMMAND...
link_and_list() {
    output=$1
    shift
    if "$@" "-Wl,--dependency-file=$output.read" 2>"$output.said"; then
        cat "$output.said" >&2
        sed -n 's/:$//p' "$output.read" | unescaped | while IFS= read -r file; do
            # LTO's temporary files are gone by now, and GNU ld names a script without the folder in which it found it.
            case $file in /*) [ -f "$file" ] || continue ;; esac
            for word; do
                [ ! -f "$file" ] || break
                folder=${word#-L}
                case $word in --sysroot=*) folder=${word#*=}/lib ;; esac
                [ ! -f "$folder/$file" ] || file=$folder/$file
            done
            printf '%s\n' "$file"
        done | as_rules "$output" >"$output.d"
    else
        # GNU ld has the option from 2.35 on.
        "$@" && echo unknown | as_rules "$output" >"$output.d"
    fi
}

# usage: list_searched TARGET FOLDER...
# A new header or library can hide another, so all steps depend on `searched.list`, which changes with their names.
list_searched() {
    target=$1
    shift
    for folder; do
        while [ ! -d "$folder" ]; do folder=$(dirname "$folder"); done
        printf 'd %s\n' "$folder"
    done >searched.all
    [ $# = 0 ] || find -L "$@" -mindepth 1 \( -name '.*' -o -type d -exec test -d '{}/.crosskiln' \; \) -prune \
        -o -printf '%y %p\n' 2>/dev/null >>searched.all
    sed -n 's/^d //p' searched.all | as_rules "$target" >"$target.d"
    grep -E '^f .*\.(SEARCHED_ENDINGS)$' searched.all | sort -u >searched.new
    cmp -s searched.new searched.list || mv searched.new searched.list
    [ "$target" = searched.list ] || touch "$target"
}
