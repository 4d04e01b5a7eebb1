# Reads `readelf -W -S -g -s -r`, of LLVM or of GNU, into tables.

function bracketed_number(line) { sub(/^[^[]*\[ */, "", line); return line + 0 }

/^Section Headers:/ { part = "sections"; next }
/^Symbol table / { part = "symbols"; next }
/^Relocation section / { part = "relocations"; relocated = substr($3, 2, length($3) - 2); sub(/^\.rela?/, "", relocated); next }
/group section \[/ { part = "group"; group_name = substr($(NF - 3), 2, length($(NF - 3)) - 2); next }

part == "sections" && /^ *\[ *[0-9]+\] / { number = bracketed_number($0); sub(/^[^]]*\]/, ""); section_name[number] = $1 }
part == "group" && /^ *\[ *[0-9]+\] / { group_of_section[bracketed_number($0)] = group_name }
part == "relocations" && $1 ~ /^[0-9a-f]+$/ && NF >= 5 { referent[relocated, ++referents[relocated]] = $5 }

# Only the symbols that it defines for other objects.
part == "symbols" && $1 ~ /^[0-9]+:$/ && $5 != "LOCAL" && $(NF - 1) ~ /^[0-9]+$/ {
    globals[++global_count] = $NF
    type[$NF] = $4
    binding[$NF] = $5
    section_of[$NF] = $(NF - 1)
}
