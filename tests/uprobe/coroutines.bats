# Coroutines that take turns on one stack, so that many calls wait in one frame.
# bats file_tags=host
# shellcheck disable=SC2016,SC2154 # $arg1 is uprobe's, and helpers.bash sets variables
load ../helpers

QUERY='r:./libquery.so:query id=$arg1:s32 ret=$retval:s32'

# query() returns its id, after a callback in which other greenlets may run. So does quick(), at once.
with_gevent() {
	needs_root
	needs gcc /usr/bin/python3 /usr/lib/python3/dist-packages/gevent
	echo 'long query(long id, void (*wait)(void)) { wait(); return id; } long quick(long id) { return id; }' |
		gcc -O1 -shared -fPIC -xc -o libquery.so -
	cat >clients.py <<-END
		import ctypes, signal
		library = ctypes.PyDLL("./libquery.so")
		def query(id, wait): library.query(id, ctypes.CFUNCTYPE(None)(wait))
		def wait_for_go():
		    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
		    print("waiting", flush=True)
		    signal.sigwait([signal.SIGUSR1])
		$(cat)
	END
}

lines_are() { [ "$(wc -l <rows)" -ge "$1" ]; }
no_row_is_wrong() { same "$(awk '$1 != $2 && $2 != "?"' rows)" ''; }

@test "under gevent no call gets another's result, and each that has none is counted" {
	with_gevent <<-'END'
		import gevent
		def client(first):
		    for id in range(first, first + 50): query(id, lambda: gevent.sleep(id % 3 / 1000))
		gevent.joinall([gevent.spawn(client, 100 * i) for i in range(5)])
		gevent.spawn(client, 900).join()
	END
	capture uprobe --no-header -o id,ret "$QUERY" -- /usr/bin/python3 clients.py
	no_row_is_wrong
	same "$(wc -l <rows)" 300
	has " $(count '\?') calls left unseen, .* as coroutines take turns on one stack" log
	lacks 'unsafe|came late|unfinished' log
	same "$(count '^ *9[0-9][0-9] +9')" 50
}

@test "a greenlet's call that is over before the next begins has its result" {
	with_gevent <<-'END'
		import gevent
		def client(id): query(id, lambda: (library.quick(id), gevent.sleep(0), library.quick(id)))
		gevent.joinall([gevent.spawn(client, id) for id in range(5)])
	END
	capture uprobe --no-header -o id,ret "$QUERY" "${QUERY/:query/:quick}" -- /usr/bin/python3 clients.py
	no_row_is_wrong
	same "$(count '\?') $(wc -l <rows)" '5 15'
}

@test "greenlets that were waiting before the trace began do not lend their results" {
	with_gevent <<-'END'
		import gevent
		def client(first):
		    for id in range(first, first + 10): query(id, lambda: gevent.sleep(0))
		clients = [gevent.spawn(client, 100 * i) for i in range(3)]
		gevent.spawn(wait_for_go)
		gevent.joinall(clients)
		wait_for_go()
	END
	start /usr/bin/python3 clients.py
	trace uprobe -p "$target" --no-header -o id,ret "$QUERY"
	go
	eventually lines_are 27
	stop
	no_row_is_wrong
}

@test "a trace that begins during a blocking call has the later results, though greenlet is loaded" {
	with_gevent <<-'END'
		import greenlet
		for id in range(4): query(id, (lambda: None) if id else wait_for_go)
		wait_for_go()
	END
	start /usr/bin/python3 clients.py
	trace uprobe -p "$target" -o id,ret "$QUERY"
	go
	eventually lines_are 4
	stop
	rows_are '1 1' '2 2' '3 3'
}

@test "so has one that begins while gevent waits in the C library" {
	with_gevent <<-'END'
		import gevent
		for id in range(2): wait_for_go()
	END
	cp "$(gcc -print-file-name=libc.so.6)" .
	start env LD_LIBRARY_PATH="$PWD" /usr/bin/python3 clients.py
	eventually has rt_sigtimedwait\|do_sigtimedwait "/proc/$target/wchan"
	trace uprobe -p "$target" -o ret 'r:./libc.so.6:sigwait ret=$retval:s32'
	go
	eventually waited 2
	go
	finish
	rows_are 0
}

@test "a greenlet's call that waits is running, though its frame is off the stack" {
	with_gevent <<-'END'
		import gevent
		gevent.spawn(query, 7, lambda: gevent.sleep(600))
		gevent.sleep(0)
		wait_for_go()
	END
	trace uprobe --unfinished --slower 100ms -o id,state 'p:./libquery.so:query id=$arg1:s32' -- \
		sh -c 'echo $$ >pid; exec /usr/bin/python3 clients.py >out'
	eventually lines_are 2
	rows_are '7 running'
	go "$(cat pid)"
	finish
}

# Three fibers call query() on one stack, and then return from it, twice over.
with_fibers() {
	needs_root
	needs gcc
	gcc -O1 "$@" -xc -o prog - <<-'END'
		#include <setjmp.h>
		#include <string.h>
		#include <ucontext.h>
		static char stack[1 << 16], saved[3][sizeof(stack)];
		static ucontext_t scheduler, fibers[3];
		static int now, calls;
		__attribute__((noipa)) int query(int id) { swapcontext(&fibers[now], &scheduler); return id; }
		static void run(void) { for (;;) query(++calls), swapcontext(&fibers[now], &scheduler); }
		int main(void)
		{
		#ifdef UNWINDS
			jmp_buf here;
			if (!setjmp(here)) longjmp(here, 1);
		#endif
			for (int turn = 0; turn < 12; turn++) {
				ucontext_t *fiber = &fibers[now = turn % 3];
				memcpy(stack, saved[now], sizeof(stack));
				if (turn < 3) {
					getcontext(fiber);
					fiber->uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
					makecontext(fiber, run, 0);
				}
				swapcontext(&scheduler, fiber);
				memcpy(saved[now], stack, sizeof(stack));
			}
		}
	END
}

@test "in a program that switches stacks and cannot unwind them, no call gets another's result" {
	with_fibers
	capture uprobe -o id,ret "${QUERY/libquery.so/prog}" -- ./prog
	rows_are {1..6}' ?'
	lacks 'came late' log
}

@test "in one that can do both, a notice owns up to the rows before the first late return" {
	with_fibers -DUNWINDS
	capture uprobe -o id,ret "${QUERY/libquery.so/prog}" -- ./prog
	same "$(tail -n 3 rows | xargs)" '4 ? 5 ? 6 ?'
	has 'a return came late, .* an earlier row may pair' log
}
