// What a generated Rust program is built on. It logs as runtime.h does: PROGRAM LOG ROUNDS
use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

pub type Function = fn(u64, usize) -> u64;

#[derive(Clone, Copy)]
pub struct Call {
    pub function: u32,
    pub argument: u64,
    pub result: u64,
    pub ends_with: usize,
    pub has_returned: u8,
    pub has_jumped: u8,
}

const MAX_CALLS: usize = 1 << 20;
const NO_CALL: Call =
    Call { function: 0, argument: 0, result: 0, ends_with: 0, has_returned: 0, has_jumped: 0 };
static mut CALLS: [Call; MAX_CALLS] = [NO_CALL; MAX_CALLS];
static CALL_COUNT: AtomicUsize = AtomicUsize::new(0);

// Only the thread that made a call touches its place.
pub fn call_at(n: usize) -> &'static mut Call {
    unsafe { &mut CALLS[n % MAX_CALLS] }
}

pub fn log_call(function: u32, argument: u64, tail_caller: Option<usize>) -> usize {
    let n = CALL_COUNT.fetch_add(1, Ordering::Relaxed);
    let mut ends_with = n;

    if let Some(caller) = tail_caller {
        call_at(caller).has_jumped = 1;
        ends_with = call_at(caller).ends_with;
    }
    *call_at(n) = Call { function, argument, ends_with, ..NO_CALL };
    n
}

macro_rules! call {
    ($callee:expr, $number:expr, $argument:expr) => {{
        let passed = $argument;
        let place = log_call($number, passed, None);
        let result = $callee(passed as _, place);
        call_at(place).result = result;
        call_at(place).has_returned = 1;
        result
    }};
}

macro_rules! tail_call {
    ($n:expr, $callee:expr, $number:expr, $argument:expr) => {{
        let passed = $argument;
        return $callee(passed as _, log_call($number, passed, Some($n)));
    }};
}

// The compiler cannot see through this. Once it has had a function's address, it must keep the
// function, and pass its arguments as the convention says.
pub fn hidden<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[cold]
#[inline(never)]
pub fn seldom(x: u64) -> u64 {
    x ^ x >> 29
}

pub struct Cleanup(pub u64);

impl Drop for Cleanup {
    fn drop(&mut self) {
        hidden(seldom(self.0));
    }
}

pub fn run(call_each: fn(u64) -> u64) {
    let arguments: Vec<String> = std::env::args().collect();
    let rounds: u32 = arguments[2].parse().unwrap();
    let work = move |value| (0..rounds).fold(value, |x, _| call_each(x));
    let mut log = String::new();

    std::panic::set_hook(Box::new(|_| ()));
    let threads: Vec<_> = (0..5).map(|value| std::thread::spawn(move || work(value))).collect();
    for thread in threads {
        println!("thread {}", thread.join().unwrap());
    }
    for n in 0..CALL_COUNT.load(Ordering::Relaxed) {
        let call = *call_at(n);
        let end = *call_at(call.ends_with);

        writeln!(
            log,
            "{} {} {} {} {}",
            call.function, call.argument, end.result, end.has_returned, call.has_jumped
        )
        .unwrap();
    }
    std::fs::write(&arguments[1], log).unwrap();
}
