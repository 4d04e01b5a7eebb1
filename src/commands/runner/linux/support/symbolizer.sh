# Stands between a sanitizer and llvm-symbolizer, and turns the files that the program sees into the host's.
# shellcheck disable=SC2154 # `run` sets `symbolizer`, `program`, `loader` and `root` above this part.
unset LD_LIBRARY_PATH LD_PRELOAD
# A question reads: CODE "FILE" ADDRESS
while IFS= read -r question; do
    file=${question#*\"}
    file=${file%\"*}
    if [ "$file" = "$loader" ]; then
        file=$program
    elif [ -f "$root$file" ]; then
        file=$root$file
    fi
    printf '%s"%s"%s\n' "${question%%\"*}" "$file" "${question##*\"}"
done | "$symbolizer" "$@"
