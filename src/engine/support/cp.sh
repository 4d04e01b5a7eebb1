#!/bin/sh
# Stands in for `cp` in upstream's builds. Our sources are read-only, and so would be their copies, which those builds
# overwrite and append to.
command -p cp -f "$@" || exit
for copy; do :; done
[ ! -f "$copy" ] || [ -w "$copy" ] || chmod u+w "$copy"
