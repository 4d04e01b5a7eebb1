# Prints the facts that plain.awk would, as far as GCC's probe shows them. Needs elf.awk.
BEGIN { while ((getline <ENVIRON["SEEN"]) > 0) is_visible[$2] = 1 }

END {
    for (i = 1; i <= global_count; i++) {
        name = globals[i]
        if (name ~ /^_ZTW|get_pc_thunk/) continue
        print "keeps", name
        is_standard = type[name] == "FUNC" && name ~ /^_Z(NK?)?S[tabsiod]/
        if (is_standard || (name in is_visible) || section_name[section_of[name]] == ".crosskiln.inline") print "inline", name
    }
}
