# A command in a message can be pasted into a shell, whatever names it holds.
load ../helpers

@test "a shell reads back the very words of a hint" {
	local words=("$HOSTILE" '' "it's" '~' 'a=b' '#' '{a,b}' '!x' '\x41' $'\\x41\n' '設定' $'\xe2\x80\xae')
	for byte in {1..255}; do
		printf -v byte '\\x%02x' "$byte"
		printf -v byte '%b1' "$byte"
		words+=("$byte")
	done
	capture "$BIN/unit/quoted" printf '%s\0' "${words[@]}"
	follow_hint 'run: '
	printf '%s\0' "${words[@]}" | cmp - rows
}

@test "a shell without \$'...' runs no part of a name either" {
	needs dash
	capture "$BIN/unit/quoted" echo "$HOSTILE"
	dash -c "$(sed 's/.*run: //' log)" >rows
	has 'touch pasted'
	[ ! -e pasted ]
}
