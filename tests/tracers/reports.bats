# bats file_tags=kernel,host
# shellcheck disable=SC2016 # $arg1 is uprobe's
# Counts and histograms over time and on a terminal, and the hints that end a trace without rows.
load ../helpers

on_terminal() { script -qec "stty rows $1 cols 100; $2" /dev/null >rows </dev/null; }

# bats test_tags=paths
@test "with -i, TIME and WALL are the report's, and split no count" {
	capture opensnoop -c -i 60 -o time,wall,file -f /again -- opener open /again sleep 20 open /again
	same "$(count /again)" 1
	has '^2 +[0-9]+\.[0-9]{6} +20[0-9-]+T'
}

# bats test_tags=paths
@test "WALL keeps its distance from TIME" {
	capture opensnoop --no-header -o time,wall -- opener distinct 2000
	awk '{ split($2, t, /[T:+]/); gap = (t[4] - $1 % 60 + 120) % 60 }
		NR == 1 { first = gap } (gap - first) ^ 2 > 1e-8 && (gap - first) ^ 2 < 3000 { exit 1 }' rows
}

# bats test_tags=paths
@test "histograms on a terminal fit its screen, and say that more follow" {
	needs script
	on_terminal 8 'opensnoop --hist fd -i 60 -o file -- opener distinct 20'
	has 'the rest does not fit'
	same "$(sed -n $'/\e\\[2J/,$p' rows | wc -l)" 7
}

# bats test_tags=paths
@test "a redraw does not wipe out the word of a loss" {
	needs script
	on_terminal 24 "opensnoop -b 4 -c -i 60 -- sh -c 'kill -STOP \$PPID; opener distinct 5000; kill -CONT \$PPID; opener open /last'"
	sed -n $'/\e\\[2J/,$p' rows >screen
	has 'some events were lost' screen
}

@test "a bar includes its lower edge below zero too" {
	own calls.pie prog
	capture uprobe --hist a './prog:add a=$arg1:s32' -- ./prog add -4 0 add -1 0 add 4 0
	same "$(awk '$2 == ".." && $4 { print $1, $3 }' rows)" $'-4 -2\n-1 0\n4 8'
}

@test "a closed pipe is not taken for a silence" {
	own calls.pie prog
	start ./prog wait
	uprobe -p "$target" ./prog:add 2>log | head -n 1
	lacks 'no probe fired' log
}

@test "execsnoop tells a command from a regex, and has no time for a failed exec" {
	capture execsnoop --dry-run ls
	has 'use: execsnoop -- ls$' log
	fails 2 'no LAT or STATUS' execsnoop -x --sum lat -- true
}
