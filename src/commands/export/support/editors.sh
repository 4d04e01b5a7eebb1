# The flags that a build system has for editors must not count: the project's own flags may need another runtime.
case " $* " in
*' --start-no-unused-arguments --sysroot='*)
    skips=''
    for word; do
        shift
        case $word:${1-} in --start-no-unused-arguments:--sysroot=*) skips=yes ;; esac
        [ -n "$skips" ] || set -- "$@" "$word"
        [ "$word" != --end-no-unused-arguments ] || skips=''
    done
    ;;
esac
