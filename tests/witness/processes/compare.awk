# Compares a tracer's rows with the truth, and prints the score. Give it both files, truth first.
#
#   kinds       a regex for the lines of the truth that this tracer should print
#   is_full     1 under -F
#   no_args     1 if the tracer said that ARGS shows only the file
#   most        the percentage of a column's values that may be ?
#   most_left   under -F, the percentage of relative paths that may stay as they were passed

# A row is known by the last part of its path. Only folders come more than once.
function key_of(path, seen) {
	sub(/.*\//, "", path)
	return path "#" ++seen[path]
}

function complain(text) {
	if (++faults <= 10)
		print "  " text
}

function is_right(column, value, key) {
	if (column == "PPID")
		return index("," truth[key, column] ",", "," value ",")
	if (column == "ARGS" && no_args)
		return value == truth[key, "FILE"]
	if (column == "FILE" && is_full && truth[key, "FILE"] != truth[key, "FULL"]) {
		relative++
		left += value == truth[key, "FILE"]
		return value == truth[key, "FILE"] || value == truth[key, "FULL"]
	}
	return value "" == truth[key, column]
}

NR == FNR {
	count = split($0, fields, "\t")
	if (fields[1] !~ kinds)
		next
	match($0, /\tFILE=[^\t]*/)
	key = key_of(substr($0, RSTART + 6, RLENGTH - 6), logged)
	awaited[key] = $0
	total++
	for (i = 2; i <= count; i++) {
		at = index(fields[i], "=")
		truth[key, substr(fields[i], 1, at - 1)] = substr(fields[i], at + 1)
	}
	next
}

FNR == 1 {
	column_count = split($0, columns)
	for (i = 1; i <= column_count; i++)
		if (columns[i] == "FILE")
			file_field = i
	next
}

# The workload's start, and the C library's.
$file_field ~ /(^|\/)(p0|truth|rows)$/ || $file_field ~ /^\/(proc\/self\/exe|etc\/suid-debug)$/ { next }

{
	key = key_of($file_field, printed)
	if (!(key in awaited)) {
		complain("a row for nothing that happened: " $0)
		next
	}
	is_good = 1
	for (i = 1; i <= column_count; i++) {
		value = $i
		for (more = i + 1; i == column_count && more <= NF; more++)
			value = value " " $more
		if (value == "?") {
			unknown[columns[i]]++
		} else if (!is_right(columns[i], value, key)) {
			complain(columns[i] " is " value " for: " awaited[key])
			is_good = 0
		}
	}
	right += is_good
	delete awaited[key]
}

END {
	for (key in awaited)
		complain("no row for: " awaited[key])
	for (column in unknown) {
		notes = notes ", " column " ? in " unknown[column]
		if (unknown[column] * 100 > total * most)
			complain("more than " most "% of " column " is ?")
	}
	if (is_full)
		notes = notes ", " left " of " relative " relative paths left"
	if (left * 100 > relative * most_left)
		complain("more than " most_left "% of the relative paths were left")
	print title ": " right + 0 " of " total " rows right" notes
	exit faults > 0 || !total
}
