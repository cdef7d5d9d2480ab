load ../helpers

@test "bad usage has status 2, and names the cause" {
	fails 2 'unknown or ambiguous option --frob' opensnoop --frob
	fails 2 '-p needs a value' opensnoop -p
	fails 2 'not "12x"' opensnoop -p 12x
	fails 2 'no id' opensnoop -p ''
	fails 2 'just after -p' opensnoop -p $$ -x 123
	fails 2 'seconds above 0' opensnoop -d -1
	fails 2 'seconds above 0' opensnoop -d 1,5
	fails 2 'whole number' opensnoop -M 0
	fails 2 'no column "FOO".* FILE' opensnoop -o FOO
	fails 2 'regular expression' opensnoop '('
	fails 2 'only one regex' opensnoop a b
	fails 2 'raw or text' opensnoop --reader x
	fails 2 '-i needs -c' opensnoop -i 1
	fails 2 'no command' opensnoop --
	fails 2 'needs -p' opensnoop --children
	fails 2 'fixed layout' opensnoop --compat --json
	fails 2 'user id or name' opensnoop -u no-such-user
	fails 2 'own mount namespace.*-p' opensnoop --target-ns $$
}

@test "a process or container that does not exist is a failure" {
	fails 1 'no such process: 99999999' opensnoop -p 99999999
	fails 1 'no container matches' opensnoop --container no-such-container
}

@test "a message cannot drive the terminal" {
	fails 2 'x1b' opensnoop -o $'\e[2J'
	lacks $'\e' log
}
