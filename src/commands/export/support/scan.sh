# The compiler's script stands after `--`. It runs the scanner itself, with the flags that it would give to clang.
# shellcheck disable=SC2154 # The export sets `scanner` above this part.
case " $* " in *' -- '*) ;; *) exec "$scanner" "$@" ;; esac
compiler='' place=options
for word; do
    shift
    case $place in
    options) set -- "$@" "--kiln-scan=$word" && [ "$word" = -- ] && place=compiler ;;
    compiler) compiler=$word place=arguments ;;
    arguments) set -- "$@" "$word" ;;
    esac
done
exec "$compiler" "$@"
