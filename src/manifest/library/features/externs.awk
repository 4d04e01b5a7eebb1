# Lists the templates that preprocessed C++ declares `extern` outside the system's headers, as mangled names spell them.
/^# [0-9]+ "/ { is_system = /" ([12] )?3/; next }
is_system { next }
/(^|[^A-Za-z0-9_])extern[ \t]+template[^A-Za-z0-9_]/ { is_open = 1 }
is_open {
    is_open = !/;[ \t]*$/
    while (match($0, /[A-Za-z_][A-Za-z0-9_]*[ \t]*[<(]/)) {
        name = substr($0, RSTART, RLENGTH)
        $0 = substr($0, RSTART + RLENGTH)
        sub(/[ \t]*[<(]$/, "", name)
        print length(name) name
    }
}
