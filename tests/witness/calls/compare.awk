# Compares uprobe's rows with a program's log, and prints the score. The files, in this order:
#
#   WAY.log      FUNCTION ARGUMENT RESULT HAS_RETURNED HAS_JUMPED, with a number for the function
#   WAY.rows     NAME x=ARGUMENT [result=RESULT]
#   WAY.notices  uprobe's stderr
#
# Values have 64 bits, so they are only ever compared as text.
#
# Only a call that leaves by a jump may be unknown, and only half of those, which are about a
# quarter of all. Where fibers share a stack, their calls may all be unknown.

BEGIN { MAX_UNKNOWN_JUMPS = 0.5; ON_FIBERS = 0.6 }

function complain(text) {
	if (complaints++ < 8)
		details = details "  " text "\n"
}

FILENAME ~ /log$/ && $1 ~ traced {
	has_row = way == "calls" || $4
	call = $1 " " $2
	ending = way == "calls" ? "" : has_row ? $3 : $5 ? "jumped, then unwound" : "unwound"
	# Two calls with one argument can end differently, as one is a tail call and one an instance.
	left[call " " ending]++
	endings[call] = endings[call] ending ";"
	expected += has_row
	jumped += has_row && $5
}

FILENAME ~ /rows$/ {
	match($1, /fng?[0-9][0-9]/)
	call = substr($1, RSTART + RLENGTH - 2, 2) " " substr($2, length("x=") + 1)
	result = substr($3, length("result=") + 1)
	if (result == "?")
		without_result[++unknown] = call
	else if (left[call " " result]-- > 0)
		right++
	else
		is_wrong($0, call)
}

FILENAME ~ /notices$/ && / left unseen/ { counted += $2 }
FILENAME ~ /notices$/ && / were unfinished/ { unfinished = $2 }
FILENAME ~ /notices$/ && / came late/ { complain($0) }

function is_wrong(row, call) {
	if (!wrong++)
		first_wrong = row (call in endings ? "; the log has the endings " endings[call] : "; no such call")
}

# Takes a call that has no row yet, and returns how it ended.
function take(call,    count, each, i) {
	count = split(endings[call], each, ";")
	for (i = 1; i < count; i++)
		if (left[call " " each[i]]-- > 0)
			return each[i]
	return "none"
}

END {
	for (i = 1; i <= unknown; i++)
		if (take(without_result[i]) == "none")
			is_wrong(without_result[i] " result=?", without_result[i])
	for (key in left) {
		if (left[key] <= 0)
			continue
		if (key ~ /unwound/) {
			unwound += left[key]
			unwound_after_jump += key ~ /jumped/ ? left[key] : 0
		} else {
			missing += left[key]
			example = key
		}
	}

	# Once a call has left unseen, nobody can tell whether it returned or was unwound.
	unseen = unknown + missing
	if (wrong)
		complain("wrong: " first_wrong)
	if (counted < unseen || counted > unseen + unwound_after_jump)
		complain(sprintf("%d were counted as unseen, not %d%s", counted, unseen,
			missing ? "; one without a row is " example : ""))
	if (way == "timed" && counted + unfinished + wrong != unseen + unwound)
		complain(sprintf("%d were counted as unseen or unfinished, not %d", counted + unfinished, unseen + unwound))
	if (unseen > (shares_stack ? expected * ON_FIBERS : 0) + jumped * MAX_UNKNOWN_JUMPS)
		complain("too many are unknown or missing, as only " jumped " left by a jump")
	if (!expected)
		complain("the log is empty")
	printf "%d calls, %d right, %d unknown, %d missing, %d wrong\n%s", expected, right, unknown, missing, wrong, details
	exit complaints > 0
}
