# bats file_tags=kernel
# shellcheck disable=SC2016 # $arg1 is uprobe's
load ../helpers

# The traced programs must still work, with their semaphore back at zero.
unharmed() {
	eventually nothing_left
	go
	wait "$target"
	same "$(printed semaphore)" 0
}

# Fails each write to tracefs in turn, until the run gets through without reaching one.
fail_every_write() {
	own markers.pie prog
	start ./prog wait pairs 10 semaphore
	for ((turn = 1; ; turn++)); do
		local status=0
		rm -f failed
		capture faulty FAIL_AT=$turn "$@" -p "$target" -d 0.01 || status=$?
		[ -e failed ] || break
		[[ $status = 0 || ($status = 1 && -s log) ]]
		nothing_left
	done
	[ "$turn" -gt 12 ]
	unharmed
}

# bats test_tags=paths
@test "opensnoop survives a failure at every write to tracefs" {
	fail_every_write opensnoop
}

# bats test_tags=host
@test "uprobe survives a failure at every write to tracefs" {
	fail_every_write uprobe 'p:prog:pair $arg1' r:prog:pair p:prog:text
}

# bats test_tags=host
@test "sdtprobe survives a failure at every write to tracefs" {
	fail_every_write sdtprobe 'demo:*'
}

# bats test_tags=host,once,paths
@test "kill -9 at 200 random moments leaves nothing, and harms nobody" {
	own markers.pie prog
	start ./prog wait pairs 10 semaphore
	local commands=('opensnoop -F' 'uprobe p:prog:pair r:prog:pair' 'sdtprobe demo:guarded demo:site') words
	local at_a_write=0 in_mid_session=0
	RANDOM=1
	for ((round = 0; round < 200; round++)); do
		read -ra words <<<"${commands[round % 3]}"
		# Half of them by the clock, and half at a write, where the clock would seldom strike.
		local fault=KILL_AT=$((round % 2 ? 1 + RANDOM % 25 : 0)) status=0
		rm -f failed
		with_faults $fault "${words[@]}" -p "$target" >rows 2>log 3>&- &
		sleep "0.$(printf %03d $((RANDOM % 120)))"
		nothing_left || in_mid_session=$((in_mid_session + 1))
		kill -KILL $! 2>/dev/null || true
		wait $! 2>/dev/null || status=$?
		same $status 137
		[ ! -e failed ] || at_a_write=$((at_a_write + 1))
		eventually nothing_left
	done
	echo "killed at a write: $at_a_write; with something in tracefs: $in_mid_session"
	((at_a_write >= 10 && in_mid_session >= 20))
	unharmed
}
