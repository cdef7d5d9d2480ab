# nsmap sym as a reader of perf script.
load ../helpers

clean_up() { rm -f "/tmp/perf-${target:-none}.map"; }

# Samples the target and its children while a command runs. The processes must outlive it.
record() {
	needs perf
	needs_root
	perf record -q -N -B -g -e cpu-clock:u -F 2000 -o data.perf -p "$1" -- "${@:2}" >/dev/null
}

script() { perf script -i data.perf --no-inline --no-demangle "$@" 2>/dev/null; }

# Each frame that perf names must get that name, or that of an alias which starts at the same place.
# perf lets _init reach over the PLT, and numbers its stubs wrongly where some lead to IFUNCs.
names_what_perf_names() {
	script -F pid,ip,sym,symoff,dso >frames
	nsmap sym --no-header -o offset,symbol <frames >ours
	sed -n 's/^\t *[0-9a-f]* \(.*\) (.*)$/\1/p' frames | paste - ours | awk -F '\t' '
		$1 ~ /^(\[unknown\]|_init\+)/ { next }
		{ total++; offset = $1; sub(/.*\+/, "", offset); split($2, our, " ") }
		our[2] == "?" || our[1] != offset { print; wrong++ }
		index($1, our[2]) == 1 { alike++ }
		END { print total, alike, wrong + 0; exit wrong || total < 100 || alike < total / 2 }'
}

# bats test_tags=host
@test "Python's frames are named as perf names them" {
	needs /usr/bin/python3
	start /usr/bin/python3 -uc $'import json, time\nprint("waiting")\nwhile 1: json.loads(json.dumps([time.time()] * 99))'
	record "$target" sleep 0.5
	names_what_perf_names
}

# bats test_tags=host
@test "node's frames are named as perf names them, compiled ones too" {
	needs node
	start node --perf-basic-prof -e 'function spin() { return JSON.stringify([Date.now()]).length }
		for (let i = 0; ; i++) { spin(); if (i == 200000) console.log("waiting") }'
	record "$target" sleep 0.5
	kill -STOP "$target"
	names_what_perf_names
	has "perf-$target.map" frames
}

# bats test_tags=host
@test "PostgreSQL's frames are named as perf names them" {
	start_postgres
	background "${sql[@]}" 'select count(md5(generate_series::text)) from (select generate_series(1, 1000000000)) t'
	eventually pgrep -P "$target" -f SELECT >backend
	started+=("$(<backend)")
	record "$(<backend)" sleep 0.5
	names_what_perf_names
}

# bats test_tags=host
@test "each list of fields gives the same rows, with call chains and without" {
	needs /usr/bin/python3
	cp /usr/bin/python3 'worker 7'
	PYTHONHOME=/usr start './worker 7' -uc $'print("waiting")\nwhile 1: pass'
	record "$target" sleep 0.05
	set -o pipefail
	script -G -F ip | tr -d ' ' | nsmap sym -p "$target" >samples
	script -F pid,ip,dso | nsmap sym >chains
	has _PyEval_EvalFrameDefault samples
	has _PyEval_EvalFrameDefault chains
	for fields in +pid pid,ip tid,ip comm,pid,ip comm,pid,tid,period,ip,sym pid,period,ip pid,time,event,ip,sym,symoff; do
		script -G -F $fields | nsmap sym | cmp - samples
		script -F $fields -F +dso | nsmap sym | cmp - chains
	done
	for fields in ip period,ip comm,ip,sym time,period,event,ip event,ip; do
		script -G -F $fields | nsmap sym -p "$target" | cmp - samples
		script -F $fields,dso | nsmap sym -p "$target" | cmp - chains
	done
}

@test "a PID, a time, a period and a file offset are not taken for addresses" {
	own calls.nopie prog
	start ./prog addresses wait
	local add offset
	add=$(printf %x "$(printed add)") offset=$(printf %x $(($(printed add) - 0x400000)))
	# The digits of this address make a PID, a time and a period too.
	local digits=401000
	echo "$digits 1000 decoy" >"/tmp/perf-$target.map"
	printf '%16s %5d %5d.%06d: %10d cpu-clock:  %16s\n' prog $digits 1 $digits $digits "$add" >input
	same "$(nsmap sym -p "$target" --annotate <input)" "$(<input) <add+0x0>"
	printf '%10d  %16s\n' $digits "$add" >input
	fails 1 'line 1 has an address and no PID' nsmap sym --no-header <input
	printf '%5d \n\t%16s f (%s)\n\n' "$target" "$offset" "$PWD/prog" >input
	capture nsmap sym -p "$target" -o addr,symbol <input
	rows_are "0x$add add"
	nsmap sym --annotate <input | has "$offset <add\\+0x0> f " -
	printf '%5d \n\t%16s\n\n' "$target" "$offset" >input
	run -1 capture nsmap sym -o addr,symbol <input
	rows_are '? ?'
	has 'line 2 may be an offset.*-F \+dso' log
}

@test "only one title is skipped, and no line that holds an address" {
	start opener wait
	run -1 capture nsmap sym -p "$target" <<<$'Samples\nmore text\nat 0x401000\nADDR\n1000\n# note\n#N/A,1000'
	same "$(grep -o 'line [0-9]*' log | xargs)" 'line 2 line 3 line 7'
	rows_are '0x1000 ? ? ?'
}
