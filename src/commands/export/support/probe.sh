# Whether a build system is trying what compiles and links: CMake, Meson, SCons or Autoconf.
is_probe() {
    case $PWD/ in
    */CMakeFiles/CMakeScratch/* | */CMakeFiles/CMakeTmp/* | */CMakeFiles/*/CompilerId* | */meson-private/*) return 0 ;;
    esac
    for word; do
        case $word in
        *.sconf_temp/conftest*) return 0 ;;
        conftest.*) [ ! -f confdefs.h ] || return 0 ;;
        esac
    done
    return 1
}

# A probe must fail for just what it lacks. So it loses the options that hide an undefined symbol, and also the
# firmware's script and start-up options, which are of no use without the firmware's own code.
if is_probe "$@"; then
    has_own_layout='' names_libc='' omits_libc='' next='' prefix=''
    for word; do
        # These may name a script where it cannot be taken out.
        case $word in @* | --config*) has_board='' ;; esac
    done
    for word; do
        shift
        case $prefix$word in -Xlinker) prefix=-Wl, && continue ;; esac
        option=$prefix$word keeps=yes
        case $next:$has_board:$option in
        value:*) next='' keeps='' ;;
        *:-Wl*,--unresolved-symbols=ignore-[ai]* | *:-Wl*,--warn-unresolved-symbols* | *:-Wl*,--noinhibit-exec*) keeps='' ;;
        :yes:-T | :yes:-Ttext | :yes:-Tdata | :yes:-Tbss | :yes:-Wl*,-T | :yes:-Wl*,--script) next=value has_own_layout=yes keeps='' ;;
        :yes:-T* | :yes:-Wl*,-T* | :yes:-Wl*,--script* | :yes:-nostartfiles | :yes:-lcrt0*) has_own_layout=yes keeps='' ;;
        :yes:-nostdlib | :yes:-nodefaultlibs | :yes:-nolibc) has_own_layout=yes omits_libc=$word keeps='' ;;
        :yes:-lc | :yes:-Wl*,-lc | :yes:-Wl*,-lc,*) names_libc=yes ;;
        :yes:-*) ;;
        :yes:*.ld | :yes:*.lds) has_own_layout=yes keeps='' ;;
        esac
        [ -z "$keeps" ] || set -- "$@" ${prefix:+-Xlinker} "$word"
        prefix=''
    done
    # Without `-u main`, `--gc-sections` or LTO would drop a probe that no start-up code calls, with all that it lacks.
    set -- "$@" --start-no-unused-arguments -u main
    if [ -n "$omits_libc" ] && [ -z "$names_libc" ]; then
        set -- "$@" "$omits_libc" -nostartfiles -Wl,-e,main -T picolibcpp.ld
    elif [ -n "$has_own_layout" ]; then
        set -- "$@" -nostartfiles -lcrt0-semihost -lsemihost -Wl,-e,_start -T picolibcpp.ld
    fi
    set -- "$@" --end-no-unused-arguments
fi
