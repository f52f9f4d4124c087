//! Converting many fixed-size records at once, a field at a time.
//!
//! Following a plan costs more than the few bytes that each of its steps moves. So a plan that
//! needs no look at the data is flattened, and each of its moves is made on a batch of records.

use alloc::vec::Vec;

use super::plan::{FieldSource, Plan, Plans, Steps};
use crate::model::records::{RecordOps, by_size};
use crate::tables::schema::{Form, Schema};

/// Few enough records to stay in the cache from one move to the next.
pub const BATCH: usize = 128;
/// Longer arrays are left to the plan.
const UNROLLED: usize = 16;

enum Action<'p> {
    Copy,
    /// From an integer of this many bytes.
    Widen {
        size: usize,
        signed: bool,
    },
    Double,
    /// The new tag for each saved one.
    Retag(Vec<Option<u8>>),
    /// From the base, or this default.
    Fill(Option<&'p [u8]>),
}

/// Writes `len` bytes at `to` in each new record, from `from` in the saved one.
struct Move<'p> {
    from: usize,
    to: usize,
    len: usize,
    action: Action<'p>,
}

pub struct Bulk<'p> {
    moves: Vec<Move<'p>>,
    /// The structs that each record goes through.
    structs: Vec<&'p Steps>,
    /// Of a saved record and of a new one. Neither is zero.
    pub sizes: [usize; 2],
}

impl<'p> Bulk<'p> {
    pub fn new(plans: &'p Plans, plan: usize, [old, new]: [&Schema; 2]) -> Option<Self> {
        let [from, to] = plans.plans[plan].types;
        let mut bulk =
            Self { moves: Vec::new(), structs: Vec::new(), sizes: [old[from].size, new[to].size] };
        let fits = old[from].fixed && new[to].fixed && !bulk.sizes.contains(&0);
        if !fits {
            return None;
        }
        bulk.flatten(plans, plan, [old, new], [0, 0])?;
        Some(bulk)
    }

    fn flatten(
        &mut self,
        plans: &'p Plans,
        plan: usize,
        schemas @ [old, new]: [&Schema; 2],
        [from, to]: [usize; 2],
    ) -> Option<()> {
        let entry = &plans.plans[plan];
        let (old, new) = (&old[entry.types[0]], &new[entry.types[1]]);
        let mut push = |len, action| self.moves.push(Move { from, to, len, action });
        match (&entry.plan, &new.form) {
            (Plan::Copy, _) => push(new.size, Action::Copy),
            (&Plan::Widen { signed }, _) => {
                push(new.size, Action::Widen { size: old.size, signed })
            }
            (Plan::Double, _) => push(8, Action::Double),
            (&Plan::Array(element), &Form::Array(_, len @ ..=UNROLLED)) => {
                for index in 0..len {
                    let at = [from + index * (old.size / len), to + index * (new.size / len)];
                    self.flatten(plans, element, schemas, at)?;
                }
            }
            (Plan::Variants(variants), Form::Struct(_)) => {
                let steps @ Steps { copies, fields, .. } = variants[0].as_ref().ok()?;
                self.structs.push(steps);
                for &[a, b, len] in copies {
                    self.moves.push(Move { from: from + a, to: to + b, len, action: Action::Copy });
                }
                for step in fields {
                    let to = to + step.to.at;
                    let len = schemas[1][step.to.ty].size;
                    match &step.source {
                        FieldSource::Saved(part, plan) => {
                            self.flatten(plans, *plan, schemas, [from + part.at, to])?
                        }
                        FieldSource::Missing(default) => {
                            self.moves.push(Move {
                                from,
                                to,
                                len,
                                action: Action::Fill(default.as_deref()),
                            });
                        }
                        FieldSource::Migrate(_) => return None,
                    }
                }
            }
            (Plan::Variants(variants), _) if old.form.tag_size() + new.form.tag_size() == 2 => {
                let stays = |steps: &Steps| {
                    steps.fields.is_empty()
                        && steps.dropped.is_empty()
                        && steps.copies.iter().all(|[from, to, _]| from == to)
                };
                variants.iter().flatten().all(stays).then_some(())?;
                let tags = variants.iter().map(|steps| Some(steps.as_ref().ok()?.tag as u8));
                push(old.size.min(new.size), Action::Copy);
                push(1, Action::Retag(tags.collect()));
            }
            _ => return None,
        }
        Some(())
    }

    /// Appends what the `saved` records become. If one of them is to be refused, appends nothing
    /// and returns `false`: the plan will say why.
    ///
    /// `bases` has the present records, and says whether they were just constructed.
    pub fn append(&self, saved: &[u8], bases: Option<(&[u8], bool)>, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        out.resize(start + saved.len() / self.sizes[0] * self.sizes[1], 0);
        let converted = self.run(saved, bases, &mut out[start..]).is_some();
        if !converted {
            out.truncate(start);
        } else if !saved.is_empty() {
            self.structs.iter().for_each(|steps| steps.was_taken.set(true));
        }
        converted
    }

    fn run(&self, saved: &[u8], bases: Option<(&[u8], bool)>, out: &mut [u8]) -> Option<()> {
        let [old, new] = self.sizes;
        for &Move { from, to, len, ref action } in &self.moves {
            let sources = saved.chunks_exact(old).map(|record| &record[from..]);
            let targets = out.chunks_exact_mut(new).map(|record| &mut record[to..to + len]);
            match *action {
                Action::Copy => copy(sources, targets, len),
                Action::Widen { size, signed } => {
                    sources.zip(targets).for_each(|(from, to)| widen(&from[..size], signed, to));
                }
                Action::Double => sources.zip(targets).for_each(|(from, to)| double(from, to)),
                Action::Retag(ref tags) => {
                    for (from, to) in sources.zip(targets) {
                        to[0] = tags[usize::from(from[0])]?;
                    }
                }
                Action::Fill(default) => {
                    match bases.filter(|&(_, rebuilt)| !rebuilt || default.is_none()) {
                        Some((bases, _)) => {
                            copy(bases.chunks_exact(new).map(|base| &base[to..]), targets, len)
                        }
                        None => copy(core::iter::repeat(default?), targets, len),
                    }
                }
            }
        }
        Some(())
    }
}

#[inline]
fn copy<'a, 'b>(
    sources: impl Iterator<Item = &'a [u8]>,
    targets: impl Iterator<Item = &'b mut [u8]>,
    len: usize,
) {
    by_size!(len, |ops| sources.zip(targets).for_each(|(from, to)| ops.copy(to, &from[..len])));
}

/// Writes an integer into more bytes.
#[inline]
pub fn widen(from: &[u8], signed: bool, to: &mut [u8]) {
    let sign = if signed { (from[from.len() - 1].cast_signed() >> 7).cast_unsigned() } else { 0 };
    for (index, byte) in to.iter_mut().enumerate() {
        *byte = from.get(index).copied().unwrap_or(sign);
    }
}

/// Writes the `f32` that `from` starts with as an `f64`.
#[inline]
pub fn double(from: &[u8], to: &mut [u8]) {
    let single = f32::from_le_bytes(bytemuck::pod_read_unaligned(&from[..4]));
    to[..8].copy_from_slice(&f64::from(single).to_le_bytes());
}
