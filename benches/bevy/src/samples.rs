use std::time::Instant;

/// Microseconds, one sample a round.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn time(&mut self, work: impl FnOnce()) {
        let start = Instant::now();
        work();
        self.0.push(start.elapsed().as_secs_f64() * 1e6);
    }

    pub fn median(mut self) -> f64 {
        self.0.sort_by(f64::total_cmp);
        self.0[self.0.len() / 2]
    }
}
