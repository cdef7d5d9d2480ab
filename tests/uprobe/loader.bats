# Which file a library's name means. Each answer is compared with the real loader's.
# shellcheck disable=SC2016 # $ORIGIN and the like are the loader's
load ../helpers

loaded() { "$BIN/unit/loaded" "$@"; }
chosen() { uprobe --dry-run "$@" | sed -E 's/^[^ ]+ ([^ ]*):0x.*/\1/'; }

# library PATH LINKER_ARGUMENT...: its soname is the name of its file.
library() {
	mkdir -p "$(dirname "$1")"
	${COMPILER:-gcc} -shared -fPIC -Wl,--no-as-needed,-soname,"${1##*/}" -o "$1" "$TOP/tests/fixtures/twin.c" "${@:2}"
}

program() {
	${COMPILER:-gcc} -D_GNU_SOURCE -Wl,--no-as-needed,--allow-shlib-undefined -o "$1" "$TOP/tests/fixtures/loader/listing.c" "${@:2}" 2>log
}

copy_to() {
	local folder
	for folder in "${@:2}"; do mkdir -p "$folder" && cp "$1" "$folder"; done
}

# agrees REGEX COMMAND...: we predict the loader's whole list, which must also match the regex.
agrees() {
	"${@:2}" >real
	same "$(loaded "${@:2}")" "$(<real)"
	has "$1" real
}

@test "RPATH is inherited and beats LD_LIBRARY_PATH, and RUNPATH does neither" {
	library own/libinner.so
	library own/libouter.so own/libinner.so
	copy_to own/libinner.so variable
	program rpath own/libouter.so -Wl,--disable-new-dtags,-rpath,'${ORIGIN}/own'
	program runpath own/libouter.so -Wl,--enable-new-dtags,-rpath,'$ORIGIN/own'
	agrees own/libinner env LD_LIBRARY_PATH=variable ./rpath
	agrees variable/libinner env LD_LIBRARY_PATH='none;variable' ./runpath
	loaded ./runpath >rows
	has libouter
	lacks libinner
	copy_to own/libouter.so .
	agrees "^$PWD/libouter" env LD_LIBRARY_PATH=variable: ./runpath
	library own/libouter.so own/libinner.so -Wl,--enable-new-dtags,-rpath,'$ORIGIN/../variable'
	agrees variable/libinner ./rpath
}

@test "a library's \$ORIGIN is where it was found, and its name is the one that was asked for" {
	library true/libinner.so
	library true/libouter.so true/libinner.so -Wl,-rpath,'$ORIGIN'
	copy_to true/libinner.so links
	program prog true/libouter.so -Wl,-rpath,"$PWD/links"
	mv true/libouter.so true/blob
	ln -s ../true/blob links/libouter.so
	agrees links/libinner ./prog
	same "$(chosen p:outer:twin -- ./prog)" "$PWD/true/blob"
	start ./prog wait
	same "$(chosen p:outer:twin -p "$target")" "$PWD/true/blob"
}

@test "subfolders for the CPU, \$LIB and \$PLATFORM are the loader's, best first" {
	library libone.so
	program prog libone.so -Wl,-rpath,"$PWD/a:$PWD/b/\$LIB:$PWD/c/\$PLATFORM"
	copy_to libone.so a a/glibc-hwcaps/x86-64-v{2,3,4,9} a/{tls,haswell,x86_64,avx512_1,tls/x86_64,haswell/x86_64} \
		b/{lib,lib64,lib/x86_64-linux-gnu} c/{haswell,x86_64}
	agrees glibc-hwcaps ./prog
	agrees x86-64-v2 env GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 ./prog
	while ./prog >/dev/null 2>&1; do
		agrees libone ./prog
		grep libone real | tee -a order | xargs rm
	done
	has /b/ order
	has /c/ order
}

@test "a library that is not loaded yet is the one that dlopen would find" {
	library own/libplugin.so.1
	copy_to own/libplugin.so.1 own/glibc-hwcaps/x86-64-v2
	ln -s libplugin.so.1 own/libplugin.so
	program prog -Wl,-rpath,'$ORIGIN/own'
	local real
	real=$(LD_PRELOAD=libplugin.so.1 ./prog | grep plugin)
	same "$(chosen p:plugin:twin -- ./prog)" "$real"
	start ./prog wait
	same "$(chosen p:plugin:twin -p "$target")" "$real"
}

@test "a library of another class is passed over" {
	needs /usr/lib32/libc.so.6
	COMPILER='gcc -m32' library narrow/libone.so
	library wide/libone.so
	COMPILER='gcc -m32 -idirafter /usr/include/x86_64-linux-gnu' program prog32 narrow/libone.so
	program prog wide/libone.so
	agrees wide/libone env LD_LIBRARY_PATH=narrow:wide ./prog
	agrees narrow/libone env LD_LIBRARY_PATH=wide:narrow ./prog32
	start env LD_LIBRARY_PATH=narrow ./prog32 wait
	same "$(loaded -p "$target")" "$(grep ^/ out)"
}

@test "preloads come first and then breadth first, in a command and in a process, under both loaders" {
	needs musl-gcc
	for COMPILER in gcc musl-gcc; do
		library "$PWD/libdeep.so"
		library libleft.so libdeep.so
		library libright.so
		library libearly.so
		library libsecond.so
		program prog libleft.so libright.so
		local command=(env LD_LIBRARY_PATH="$PWD" LD_PRELOAD="$PWD/libearly.so libsecond.so" ./prog)
		agrees libdeep "${command[@]}"
		start "${command[@]}" wait
		same "$(loaded -p "$target")" "$(<real)"
		rm prog lib*
	done
}

@test "musl is its own libc and libm, puts LD_LIBRARY_PATH first, and reads its path file" {
	needs musl-gcc
	local COMPILER=musl-gcc musl
	musl=$(realpath /lib/ld-musl-*.so.1)
	library own/libinner.so
	library own/libouter.so own/libinner.so
	copy_to own/libinner.so variable
	program prog own/libouter.so -Wl,--enable-new-dtags,-rpath,'$ORIGIN/own'
	agrees own/libinner ./prog
	program prog own/libouter.so -Wl,--disable-new-dtags,-rpath,'$ORIGIN/own'
	agrees variable/libinner env LD_LIBRARY_PATH=variable ./prog
	for name in libc c libm libpthread.so.0; do same "$(chosen p:$name:getpid -- ./prog)" "$musl"; done
	fails 1 'no program or library' uprobe --dry-run p:libz:inflate -- ./prog
	mkdir -p prefix/{lib,etc}
	cp "$musl" prefix/lib/ld-musl-x86_64.so.1
	printf '%s\n' "$PWD/variable" "$PWD/own" >prefix/etc/ld-musl-x86_64.path
	program prog own/libouter.so -Wl,--dynamic-linker,"$PWD/prefix/lib/ld-musl-x86_64.so.1"
	agrees variable/libinner ./prog
}

@test "ld.so.cache, in both formats, and ld.so.preload are read" {
	needs_root
	library listed/libone.so -nostdlib
	library libearly.so -nostdlib
	copy_to listed/libone.so listed/glibc-hwcaps/x86-64-v{2,9}
	program prog listed/libone.so
	program shunning listed/libone.so -Wl,-z,nodefaultlib
	mkdir etc
	echo "$PWD/libearly.so # $PWD/prog" >etc/ld.so.preload
	with_etc() { unshare -m sh -c 'mount --bind etc /etc && exec "$@"' - "$@"; }
	for format in compat new; do
		unshare -m sh -c 'mount -t tmpfs none /var/cache && exec "$@"' - ldconfig -X -c $format -C etc/ld.so.cache -f /dev/null "$PWD/listed"
		with_etc ./prog >real
		has libearly real
		has listed/ real
		same "$(with_etc "$BIN/unit/loaded" ./prog)" "$(<real)"
	done
	has x86-64-v2 real
	run ! with_etc ./shunning
	with_etc "$BIN/unit/loaded" ./shunning >rows
	has listed/
	lacks libc.so
}

@test "a program that gains rights ignores the environment and its own \$ORIGIN" {
	needs_root
	[[ $(findmnt -no options -T .) != *nosuid* ]] || skip "needs a folder where setgid works"
	library fixed/libone.so
	library libearly.so
	copy_to fixed/libone.so variable origin
	program prog fixed/libone.so -Wl,--enable-new-dtags,-rpath,"\$ORIGIN/origin:$PWD/fixed"
	agrees origin/libone ./prog
	chgrp 65534 prog
	chmod g+s prog
	agrees fixed/libone env LD_LIBRARY_PATH="$PWD/variable" LD_PRELOAD="$PWD/libearly.so" ./prog
}

@test "scripts and env lead to the program that runs" {
	library one/libone.so
	copy_to one/libone.so two
	mkdir bin
	program bin/prog one/libone.so -Wl,--enable-new-dtags,-rpath,"$PWD/one"
	printf '#! %s -x\n' "$PWD/bin/prog" >direct
	printf '#!%s\n' "$PWD/direct" >nested
	printf '#!/usr/bin/env -S -u X LD_LIBRARY_PATH=two PATH=bin prog -x\n' >with-env
	chmod +x direct nested with-env
	agrees one/libone ./nested
	agrees two/libone ./with-env
	LD_LIBRARY_PATH=two agrees one/libone env -u LD_LIBRARY_PATH bin/prog
	LD_LIBRARY_PATH=two agrees one/libone env -i bin/prog
}

@test "the loader itself is the one that the program names" {
	cp /lib64/ld-linux-x86-64.so.2 own-loader
	program prog -Wl,--dynamic-linker,"$PWD/own-loader"
	agrees own-loader ./prog
}

@test "a process that maps another file of the same name is noticed" {
	library mapped/libone.so.1
	library other/libone.so.2
	library other/libtwo.so.1
	program prog mapped/libone.so.1 -Wl,-rpath,"$PWD/mapped"
	start ./prog wait
	same "$(loaded -p "$target" other/libone.so.2)" "$PWD/mapped/libone.so.1"
	same "$(loaded -p "$target" mapped/libone.so.1)" nothing
	same "$(loaded -p "$target" other/libtwo.so.1)" nothing
}
