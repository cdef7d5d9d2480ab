# The checks themselves must be able to fail.
load ../helpers

judged() {
	printf '%s\n' "$@" >tap
	"$TOP/tests/verdict" tap >rows
}

@test "lacks fails on a match, a missing file or a bad regex" {
	echo text >rows
	lacks other
	run ! lacks text
	run ! lacks text no-such-file
	run ! lacks '('
}

@test "a run fails if a test fails, if it ends early or badly, or if it is empty" {
	judged 1..2 'ok 1 a' 'ok 2 b'
	judged 'ok 1 a' 1..1
	run ! judged 1..2 'ok 1 a' 'not ok 2 b'
	run ! judged 1..2 'ok 1 a'
	has '1 tests were reported, of 2 planned'
	run ! judged 'ok 1 a'
	run ! judged 1..1 'ok 1 a' '# exit status 125'
	run ! judged 1..0
}

@test "the verdict repeats what a failed test said, and nothing of the others" {
	run ! judged 1..2 'not ok 1 a' '# the cause' 'ok 2 b' '# a remark'
	has '^# the cause$'
	lacks remark
}

@test "under CI a skip is a failure, unless its reason is listed" {
	CI='' judged 1..1 'ok 1 a # skip needs jq: make test-deps'
	export CI=true
	judged 1..1 'ok 1 a # skip needs a git checkout'
	run ! judged 1..1 'ok 1 a # skip needs jq: make test-deps'
	run ! judged 1..1 'ok 1 a # skip'
}

@test "only a missing package excuses a broken build, and never under CI" {
	CI='' "$TOP/tests/missing" bash ./no-such-thing
	run ! env CI= "$TOP/tests/missing" bash
	run ! env CI=true "$TOP/tests/missing" bash ./no-such-thing
}

@test "the order of the folders is checked" {
	cp -r "$TOP"/{bin,lib} .
	"$TOP/tests/layers" .
	echo '#include "session/session.h"' >lib/hooks/late.c
	run ! "$TOP/tests/layers" .
	rm lib/hooks/late.c
	echo '#include "elf/elf.h"' >bin/opensnoop/late.c
	run ! "$TOP/tests/layers" .
}
