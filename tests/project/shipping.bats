# bats file_tags=kernel,host,once,paths
load ../helpers

does_the_main_job() {
	capture "$1/opensnoop" -o file -f conf -- opener open /a.conf
	rows_are /a.conf
}

quietly_make() { env -u MAKEFLAGS -u MAKELEVEL make -s -j2 "$@" >/dev/null; }

@test "each static binary keeps to its size, and works alone in an empty root" {
	needs musl-gcc "$TOP/build/static/nsmap"
	mkdir -p root/{proc,sys}
	cp "$TOP"/build/static/{opensnoop,execsnoop,uprobe,sdtprobe,kprobe,syssnoop,nsmap} root
	same "$(find root/{opensnoop,execsnoop,nsmap} -size +320k; find root/{uprobe,sdtprobe,kprobe,syssnoop} -size +640k)" ""
	own calls.static root/calls
	own notes root/notes
	alone() { capture unshare -m sh -c 'mount -t proc proc root/proc && mount -t sysfs sysfs root/sys && exec chroot root "$@"' - "$@"; }
	alone /opensnoop -o file -- /nsmap pid 1
	has '^/proc/1/status$'
	alone /execsnoop -o comm -- /calls add 1 1
	rows_are calls
	alone /kprobe -o filename sched:sched_process_exec -- /calls add 1 1
	rows_are /calls
	alone /syssnoop -e exit_group -o call -- /calls add 1 1
	rows_are exit_group
	alone /uprobe -o func -n '^[[:alpha:]]+[^[:punct:]]$' 'p:/calls:[a-c]dd' -- /calls add 1 1
	rows_are add
	alone /sdtprobe -o marker odd:forms -- /notes
	rows_are odd:forms
	start root/calls addresses wait
	alone /nsmap sym -p "$target" -o symbol "$(printed add)"
	rows_are add
}

@test "the source tarball builds, installs under PREFIX and DESTDIR, and uninstalls" {
	quietly_make -C "$TOP" dist BUILD="$PWD"
	tar -xf snoopkit-*.tar.gz
	quietly_make -C snoopkit-*/ install CFLAGS=-O0 PREFIX=/opt/kit DESTDIR="$PWD/stage dir"
	does_the_main_job 'stage dir/opt/kit/bin'
	[ -s 'stage dir/opt/kit/share/man/man7/snoopkit.7' ]
	[ -s 'stage dir/opt/kit/share/bash-completion/completions/uprobe' ]
	quietly_make -C snoopkit-*/ uninstall PREFIX=/opt/kit DESTDIR="$PWD/stage dir"
	same "$(find 'stage dir' -type f)" ""
}

@test "a git clone builds and installs" {
	[ -e "$TOP/.git" ] || skip "needs a git checkout"
	git -c safe.directory='*' clone -q "$TOP" clone
	quietly_make -C clone install CFLAGS=-O0 PREFIX="$PWD/prefix"
	rm -rf clone
	does_the_main_job prefix/bin
}

@test "the Debian package installs, and its programs run" {
	needs dpkg-deb
	quietly_make -C "$TOP" deb
	mkdir -p root/var/lib/dpkg
	dpkg --root "$PWD/root" --log /dev/null -i "$TOP"/build/snoopkit_*.deb
	does_the_main_job root/usr/bin
}
