# bats file_tags=kernel
# shellcheck disable=SC2016 # $arg1 and the like are uprobe's
load ../helpers

results() { capture uprobe -o func,v "$@"; }

@test "every kind of return gives the row that the kernel's return probe gives" {
	local returns=() function
	for function in first_way shared_tail is_even is_odd choose seldom through split; do
		returns+=("r:./prog:$function v=\$retval:s32")
	done
	for shape in pie clang cet 32; do
		own exits.$shape prog
		for way in kernel instructions; do
			results --returns $way "${returns[@]}" r:./prog:empty -- \
				./prog empty ways even 3 choose 2 choose 5 choose 9 seldom 7 seldom 1 through split
			sort rows >$way
		done
		diff kernel instructions
		same "$(count %return)" 19
	done
}

@test "a shared tail gives a row only for a call that came in through the named function" {
	own exits.pie prog
	results 'r:./prog:first_way v=$retval:s32' -- ./prog ways dispatch
	rows_are 'first_way%return 102' 'first_way%return 107'
	uprobe --dry-run r:./prog:first_way r:./prog:choose r:./prog:seldom >rows
	lacks '^r:'
}

@test "a recursion shows all its returns, and its stacks show no trampoline" {
	own exits.pie prog
	capture uprobe -o v 'r:./prog:descend v=$retval:s32' -- ./prog descend 299
	same "$(tail -n +2 rows)" "$(seq 0 299)"
	own calls.pie prog
	capture uprobe -o stack --slower 0us p:./prog:leaf p:./prog:middle p:./prog:outer -- ./prog stack 1
	has '^leaf;middle;outer;(act;)?main;'
}

@test "a loop at a function's very start is one call" {
	for shape in pie cet; do
		own exits.$shape prog
		capture uprobe -o func p:./prog:drain r:./prog:drain -- ./prog drain 50 drain 1 drain 3
		same "$(count '^drain$') $(count %return)" '3 3'
	done
}

@test "a tail jump to dlsym, which uses its return address, gets no return probe of the kernel's" {
	own libeach.so
	capture uprobe --dry-run r:./libeach.so:find_next
	lacks '^r:'
	has 'jumps to a function that uses its return address' log
}

@test "calls on two fibers of one thread are each paired with their own return" {
	own exits.fibers prog
	capture uprobe -o args 'r:./prog:yielding fiber=$arg1:u8 v=$retval:u8' -- ./prog fibers
	rows_are 'fiber=0 v=50' 'fiber=1 v=51'
}

@test "C++ throws through timed functions, and cancels a thread in one, unharmed" {
	own libeach.so
	own unwinds
	capture uprobe --slower 0us -o func,v 'r:libeach:each v=$retval:s32' 'r:libeach:forward v=$retval:s32' \
		'r:./unwinds:catches v=$retval:s32' p:./unwinds:blocks -- ./unwinds
	has "^$(./unwinds)$" log
	has 'lock free' log
	rows_are 'each%return 10' 'catches%return 10' 'forward%return ?' 'each%return 20' 'catches%return 20' \
		'forward%return ?' 'catches%return -2' 'forward%return ?'
	has '2 of 10 were unfinished' log
}

@test "a tail call through the GOT is followed, and never lends its row to another library's" {
	own libeach.so
	own libother.so
	own unwinds
	results 'r:./libeach.so:outer v=$retval:s32' -- ./unwinds
	rows_are 'outer%return 9'
	sed -i 's/outer/OUTER/g' libother.so
	LD_PRELOAD=$PWD/libother.so ASAN_OPTIONS=verify_asan_link_order=0 results --unsafe \
		'r:./libeach.so:outer v=$retval:s32' 'p:./libeach.so:inner' -- ./unwinds
	rows_are 'outer%return 508'
	has 'libother.so comes before .*libeach.so and defines inner too' log
}

@test "Rust catches a panic in a timed function" {
	own panics
	capture uprobe --slower 0us -o args 'r:./panics:handle request=$arg1:u32 v=$retval:u32' -- ./panics
	rows_are 'request=0 v=0' 'request=1 v=10' 'request=3 v=30'
	has '^results \[0, 10, 99, 30\]$' log
	has '1 of 4 were unfinished' log
}

@test "Go's calls are paired by goroutine, while their stacks grow" {
	own server
	strip server
	capture uprobe --no-header -o id,v 'r:./server:main.handle id=$arg1:s64 v=$retval:s64' -- ./server
	same "$(sort -n rows | tr -s ' ')" "$(seq 30 | awk '$1 != 7 { print $1, $1 * 1000 + 50 }')"
	has "^$(./server 2>&1)$" log
	capture uprobe --no-header -o id --slower 950ms 'p:./server:main.handle id=$arg1:s64' -- ./server
	same "$(sort -n rows | xargs)" '10 20 30'
}

@test "the stack pointer and the stack read as they do after the return" {
	own exits.static prog
	for way in kernel instructions; do
		capture setarch -R uprobe --returns $way -o args 'r:./prog:choose %sp $stack1 %ip' -- ./prog choose 1
		mv rows $way
	done
	has 0x40 kernel
	diff kernel instructions
}

@test "a 32-bit function that starts with an absolute operand runs as it should" {
	own exits.32 prog
	results 'r:./prog:bump v=$retval:s32' -- ./prog bump bump
	rows_are 'bump%return 42' 'bump%return 43'
	has '^result 43$' log
}

# The call lasts until the tracer has forgotten the main thread.
# bats test_tags=host
@test "a call that is open as the main thread ends still gets its row" {
	gcc -pthread -o prog -x c - <<-'END'
		#include <pthread.h>
		#include <semaphore.h>
		#include <unistd.h>
		static pthread_t first;
		static sem_t is_inside;
		long outlive(long n) { sem_post(&is_inside); pthread_join(first, 0); sleep(1); return n + 1; }
		static void *run(void *unused) { return (void *)outlive(41); }
		int main(void) {
			pthread_t second;
			first = pthread_self();
			sem_init(&is_inside, 0, 0);
			pthread_create(&second, 0, run, 0);
			sem_wait(&is_inside);
			pthread_exit(0);
		}
	END
	capture uprobe -o n,v 'r:./prog:outlive n=$arg1:s64 v=$retval:s64' -- ./prog
	rows_are '41 42'
}
