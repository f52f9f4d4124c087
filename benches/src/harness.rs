//! Timing, and Markdown tables.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The object counts of most tables.
pub const SIZES: [usize; 3] = [1_000, 10_000, 100_000];

/// Calls a function that is generic over each of the [`SIZES`].
macro_rules! each_size {
    ($function:ident $(, $ty:ty)?) => {{
        $function::<$($ty,)? 1_000>();
        $function::<$($ty,)? 10_000>();
        $function::<$($ty,)? 100_000>();
    }};
}
pub(crate) use each_size;

/// What timing nothing takes.
static OVERHEAD: LazyLock<f64> = LazyLock::new(|| {
    let mut samples: Vec<_> =
        (0..20_000).map(|_| Instant::now().elapsed().as_nanos() as f64).collect();
    typical(&mut samples)
});

/// The mean of the middle half of the samples: a median that is finer than the clock's tick.
pub fn typical(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    let middle = &samples[samples.len() / 4..samples.len() - samples.len() / 4];
    middle.iter().sum::<f64>() / middle.len() as f64
}

/// The nanoseconds that one call of `work` takes, and its result.
pub fn timed<R>(work: impl FnOnce() -> R) -> (f64, R) {
    let overhead = *OVERHEAD;
    let start = Instant::now();
    let result = black_box(work());
    (start.elapsed().as_nanos() as f64 - overhead, result)
}

/// The same, without the result, which is dropped afterwards.
pub fn once<R>(work: impl FnOnce() -> R) -> f64 {
    timed(work).0
}

/// The typical value of `sample`, over 40 ms and at least five calls, after two to warm up.
pub fn median(mut sample: impl FnMut() -> f64) -> f64 {
    black_box([sample(), sample()]);
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 5 || start.elapsed() < Duration::from_millis(40) {
        samples.push(sample());
    }
    typical(&mut samples).max(0.1)
}

/// The typical nanoseconds of `work` on `state`, each time after an untimed `prepare`.
pub fn time_after<S: ?Sized, R>(
    state: &mut S,
    mut prepare: impl FnMut(&mut S),
    mut work: impl FnMut(&mut S) -> R,
) -> f64 {
    median(|| {
        prepare(state);
        once(|| work(black_box(state)))
    })
}

/// The typical nanoseconds of `work`.
pub fn time<R>(mut work: impl FnMut() -> R) -> f64 {
    median(|| once(&mut work))
}

/// The typical nanoseconds of copying `bytes` between two warm buffers.
pub fn memcpy(bytes: usize) -> f64 {
    let (from, mut to) = (vec![1u8; bytes], vec![2u8; bytes]);
    time(|| black_box(&mut to).copy_from_slice(black_box(&from)))
}

/// Prints a table between the marks that it has in the docs.
pub fn section(name: &str, table: fn()) {
    println!("<!-- {name} -->\n");
    table();
    println!("<!-- end -->\n");
}

pub fn header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

fn figure(value: f64) -> String {
    let decimals = [10.0, 100.0].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}

pub fn duration(nanos: f64) -> String {
    match nanos {
        ..1e3 => format!("{} ns", figure(nanos)),
        ..1e6 => format!("{} µs", figure(nanos / 1e3)),
        _ => format!("{} ms", figure(nanos / 1e6)),
    }
}

pub fn ratio(a: f64, b: f64) -> String {
    format!("{}x", figure(a / b))
}

pub fn count(objects: usize) -> String {
    match objects {
        ..1_000 => objects.to_string(),
        1_000..1_000_000 => format!("{}k", objects / 1_000),
        _ => format!("{}M", objects / 1_000_000),
    }
}
