# Turns each `in NAME FILE` into `visible NAME` if a header both defines that template and declares it `extern`, as
# EXTERNS lists. Other files then use this instantiation in place of one of their own.
function base_name(path) { sub(/.*\//, "", path); return path }

BEGIN { while ((getline name <ENVIRON["EXTERNS"]) > 0) is_extern[name] = 1 }
$1 != "in" { print; next }
{ name = $2; sub(/^in [^ ]* /, "") }
base_name($0) != base_name(ENVIRON["SHOWN_SOURCE"]) { for (part in is_extern) if (index(name, part)) { print "visible", name; break } }
