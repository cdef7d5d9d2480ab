# Compares our names with perf's, and prints "RIGHT UNKNOWN WRONG". The files hold, split by tabs:
#
#   symbols   NAME ADDRESS, for the system's files, where a function can have several names
#   perf's    SYMBOL OFFSET
#   ours      SYMBOL OFFSET, for the same frames
function bare(name) { sub(/@@?GLIBC.*/, "", name); sub(/^__vdso_/, "", name); return name }

function are_aliases(a, b,    addresses, i) {
	for (i = split(places[a], addresses, " "); i > 0; i--)
		if (index(places[b] " ", " " addresses[i] " ")) return 1
	return 0
}

FILENAME == ARGV[1] { places[bare($1)] = places[bare($1)] " " $2; next }
FILENAME == ARGV[2] { frames++; symbol[frames] = bare($1); offset[frames] = $2; next }
{ rows++ }

# perf lets _init reach over the PLT, and numbers the stubs wrongly where some lead to IFUNCs.
# Under lld it may leave out the "@plt".
symbol[rows] ~ /^(\[unknown\]|_init|.*@plt)$/ { next }
{ sub(/@plt$/, "", $1) }
$1 == "?" { if (!unknown++) print "  frame " rows " is " symbol[rows] "+" offset[rows] ", not ?" >"/dev/stderr"; next }
$2 == offset[rows] && (bare($1) == symbol[rows] || are_aliases(bare($1), symbol[rows])) { right++; next }
wrong++ < 3 { print "  frame " rows " is " symbol[rows] "+" offset[rows] ", not " $1 "+" $2 >"/dev/stderr" }

# Rows that are out of step with the frames cannot be trusted at all.
END {
	if (rows != frames) {
		print "  " rows + 0 " rows for " frames " frames" >"/dev/stderr"
		right = unknown = 0; wrong = frames
	}
	print right + 0, unknown + 0, wrong + 0
}
