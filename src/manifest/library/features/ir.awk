# Reads names out of LLVM's textual IR. Names keep IR's spelling until `symbol` turns them into the object's.

# The name at the start of a text that followed an `@` or a `$`.
function leading_name(text) {
    return match(text, /^("[^"]*"|[-A-Za-z0-9$._]+)/) ? substr(text, 1, RLENGTH) : ""
}

function first_name(line) { return leading_name(substr(line, index(line, "@") + 1)) }

function hex_digit(digit) { return index("123456789ABCDEF", digit) }

function symbol(name,    parts, count, i, text) {
    gsub(/^"(\\01)?|"$/, "", name)
    count = split(name, parts, /\\/)
    text = parts[1]
    for (i = 2; i <= count; i++)
        text = text sprintf("%c", 16 * hex_digit(substr(parts[i], 1, 1)) + hex_digit(substr(parts[i], 2, 1))) substr(parts[i], 3)
    return text
}

# The `#N` of a `define` line.
function attribute_group(line) { return match(line, / #[0-9]+/) ? substr(line, RSTART + 1, RLENGTH - 1) : "" }
