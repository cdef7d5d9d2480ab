# bats file_tags=kernel,both
# Hundreds of functions get entry and return probes while a program does a job whose result we know.
# shellcheck disable=SC2016 # for the inner shells
load ../helpers

# unharmed JOB DEFINITION...: the shell command gives the same output when it is traced, and when it
# runs beside the trace, as it does by itself. The bound on a bystander's cost is off, as a pause
# would let both run without the probes.
unharmed() {
	sh -c "$1" >expected 2>&1
	[ -s expected ]
	mkfifo gate
	trace uprobe -c --slower 0us --max-cost off "${@:2}" -- sh -c "($1) >traced 2>&1; read -r _ <gate"
	sh -c "$1" >bystander 2>&1
	echo >gate
	finish
	diff expected traced
	diff expected bystander
	has '^Tracing [0-9]{3,} functions' log
	[ "$(wc -l <rows)" -gt 10 ]
	rm gate
}

copy_libraries() { for name; do cp -L "/usr/lib/x86_64-linux-gnu/$name" .; done; }

# bats test_tags=host
@test "Python is unharmed" {
	needs /usr/bin/python3.11
	cp /usr/bin/python3.11 python
	echo 'print(sorted({str(i): i * i for i in range(50)}.items()), 7 ** 80, "ab".center(9), 1 / 3)
try: [][1]
except IndexError as error: print(error)' >job.py
	unharmed 'PYTHONHOME=/usr ./python -S job.py' './python:Py[A-LN]*' './python:PyS[elty]*'
}

@test "bash is unharmed" {
	cp /bin/bash shell
	printf '%s\n' 'f() { [ $1 -gt 1 ] && echo $(($1 * $(f $(($1 - 1))))) || echo 1; }; f 3
		a=(x y z); case ${a[1]} in y) printf "%s-%05d\n" "${a[@]:1:1}" 42 ;; esac; (exit 3); echo $?' >job.sh
	unharmed './shell job.sh' './shell:[a-e]*'
}

# bats test_tags=host
@test "OpenSSL is unharmed, with its assembly and the data among its code" {
	needs openssl
	copy_libraries libcrypto.so.3
	unharmed 'export LD_LIBRARY_PATH=$PWD; seq 999 | openssl enc -aes-256-cbc -K 01 -iv 02 | openssl dgst -sha512' \
		'./libcrypto.so.3:EVP_[CDEM]*' './libcrypto.so.3:[AS][EH][SA]*' './libcrypto.so.3:CRYPTO_[a-s]*'
}

@test "C++ is unharmed in its runtime and in libc, while it throws and cancels" {
	own unwinds
	own libeach.so
	copy_libraries libc.so.6 libgcc_s.so.1
	unharmed 'LD_LIBRARY_PATH=$PWD ./unwinds' './libgcc_s.so.1:_*' './libc.so.6:[_mp][_at][Ilhu]*' './unwinds:*'
}

@test "Rust is unharmed while it panics" {
	own panics
	unharmed ./panics './panics:*'
}

@test "Go is unharmed in its runtime, while its stacks grow" {
	own server
	unharmed ./server './server:runtime.[a-gnp]*' './server:main.*' './server:sync.*'
}
