# usage: joint NOTE SOURCE FLAGS ARGUMENT...
# Ends the script if the arguments only try some of FLAGS on the text SOURCE, and clang has taken all FLAGS at once.
# That is tried with the first of FLAGS, and the file NOTE then holds the other arguments.
# shellcheck disable=SC2086,SC2154 # `flags` is several words, and the script's start sets `real`.
joint() {
    note=$1 source=$2 flags=$3 others='' file='' is_first=''
    shift 3
    for word; do
        case " $flags " in
        " $word "*) is_first=1 ;;
        *" $word "*) ;;
        *) case $word in *.c) file=$word ;; */output.obj) ;; *) others="$others $word" ;; esac ;;
        esac
    done
    if [ -n "$is_first" ] && [ ! -e "$note" ] && [ -f "$file" ] && [ "$(cat "$file")" = "$source" ]; then
        if said=$("$real" "$@" $flags 2>&1) && [ -z "$said" ]; then printf '%s.\n' "$others"; fi >"$note"
    fi
    if [ -s "$note" ] && IFS= read -r passed <"$note" && [ "$passed" = "$others." ] && [ -f "$file" ]; then
        [ "$(cat "$file")" != "$source" ] || exit 0
    fi
}
