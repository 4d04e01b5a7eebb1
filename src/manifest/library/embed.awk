# Prints its input as a C string. The input has one newline more than the file, so a last line without one is kept as it is.
# With INLINE set, each `#include "FILE"` becomes that file, from the includer's folder or from one in SEARCH1, SEARCH2 and so on.
# Statements end in semicolons, since the program is passed on one line.
function folder(path) { sub(/\/[^\/]*$/, "", path); return path; }
function exists(path, ignored, result) { result = (path in active) || (getline ignored <path) >= 0; if (!(path in active)) close(path); return result; }
function find(name, from, i) {
    if (exists(folder(from) "/" name)) return folder(from) "/" name;
    for (i = 1; ("SEARCH" i) in ENVIRON; i++) if (exists(ENVIRON["SEARCH" i] "/" name)) return ENVIRON["SEARCH" i] "/" name;
    return "";
}
function depend(path) { gsub(/[ #]/, "\\\\&", path); gsub(/\$/, "$$", path); read = read " " path; rules = rules path ":\n"; }
function emit(line, end, from, depth, parts, path) {
    if (ENVIRON["INLINE"] && line ~ /^[ \t]*#[ \t]*include[ \t]*"/ && split(line, parts, "\"") > 2 && (path = find(parts[2], from)) != "") {
        if (path in active || depth > 50) return;
        active[path] = 1;
        depend(path);
        while ((getline line <path) > 0) emit(line, "\\n", path, depth + 1);
        close(path);
        delete active[path];
        return;
    }
    gsub(/[\\"?]/, "\\\\&", line);
    gsub(/\r/, "\\r", line);
    print "\"" line end "\"";
}
BEGIN { source = ENVIRON["SOURCE"]; active[source] = 1; depend(source); }
NR == 1 && index($0, "\357\273\277") == 1 { $0 = substr($0, length("\357\273\277") + 1); }
NR > 1 { emit(previous, "\\n", source, 0); }
{ previous = $0; }
END { emit(previous, "", source, 0); printf "%s:%s\n%s", ENVIRON["OUTPUT"], read, rules >(ENVIRON["OUTPUT"] ".d"); }
