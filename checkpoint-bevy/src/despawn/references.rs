//! Finds the `Entity` ids inside a value, by reflection or by the shape of its saved fields.

use std::any::TypeId;
use std::collections::HashSet;

use bevy_ecs::entity::EntityMapper;
use bevy_ecs::prelude::*;
use bevy_reflect::enums::VariantInfo;
use bevy_reflect::{NamedField, PartialReflect, ReflectMut, TypeInfo, UnnamedField};
use checkpoint_core::engine::{Codec, Reader, Writer};

/// Passes ids through a function, and notes whether it replaced any.
///
/// One id may be passed several times, once for each way in which it can be found. The function
/// must therefore leave its own results alone.
pub(crate) struct Mapper<'a> {
    map: &'a mut dyn FnMut(Entity) -> Entity,
    replaced: usize,
}

impl<'a> Mapper<'a> {
    pub fn new(map: &'a mut dyn FnMut(Entity) -> Entity) -> Self {
        Self { map, replaced: 0 }
    }

    /// Runs `work`, and returns whether it replaced an id.
    #[inline]
    pub fn changes(&mut self, work: impl FnOnce(&mut Self)) -> bool {
        let before = self.replaced;
        work(self);
        self.replaced != before
    }
}

impl EntityMapper for Mapper<'_> {
    fn get_mapped(&mut self, old: Entity) -> Entity {
        let new = (self.map)(old);
        self.replaced += usize::from(new != old);
        new
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// Maps the ids in the fields that the codec `K` saves.
pub(crate) fn map_saved_fields<C, K: Codec<C>>(value: &mut C, mapper: &mut Mapper) {
    let (mut codec, mut out) = <(K, Writer)>::default();
    out.value(&mut codec, value);
    let mut bytes = out.bytes().to_vec();
    let changed = mapper.changes(|mapper| {
        for start in K::shape().find::<Entity>(out.bytes()) {
            if let Some(bits) = bytes[start..].first_chunk_mut()
                && let Some(old) = Entity::try_from_bits(u64::from_le_bytes(*bits))
            {
                *bits = mapper.get_mapped(old).to_bits().to_le_bytes();
            }
        }
    });
    if changed {
        Reader::new(&bytes).restore(&codec, value);
    }
}

/// Maps the ids in the reflected fields of `value`.
pub(crate) fn map_reflected(value: &mut dyn PartialReflect, mapper: &mut Mapper) {
    if let Some(entity) = value.try_downcast_mut::<Entity>() {
        *entity = mapper.get_mapped(*entity);
        return;
    }
    let mut visit = |part: Option<&mut dyn PartialReflect>| {
        if let Some(part) = part {
            map_reflected(part, mapper);
        }
    };
    match value.reflect_mut() {
        ReflectMut::Struct(it) => (0..it.field_len()).for_each(|at| visit(it.field_at_mut(at))),
        ReflectMut::Enum(it) => (0..it.field_len()).for_each(|at| visit(it.field_at_mut(at))),
        ReflectMut::TupleStruct(it) => (0..it.field_len()).for_each(|at| visit(it.field_mut(at))),
        ReflectMut::Tuple(it) => (0..it.field_len()).for_each(|at| visit(it.field_mut(at))),
        ReflectMut::List(it) => (0..it.len()).for_each(|at| visit(it.get_mut(at))),
        ReflectMut::Array(it) => (0..it.len()).for_each(|at| visit(it.get_mut(at))),
        ReflectMut::Map(map) => {
            map.retain(&mut |_, value| {
                map_reflected(value, mapper);
                true
            });
            for (old, new) in changed_keys(map.iter().map(|(key, _)| key), mapper) {
                if let Some(value) = map.remove(&*old) {
                    map.insert_boxed(new, value);
                }
            }
        }
        ReflectMut::Set(set) => {
            for (old, new) in changed_keys(set.iter(), mapper) {
                set.remove(&*old);
                set.insert_boxed(new);
            }
        }
        _ => {}
    }
}

type Key = Box<dyn PartialReflect>;

/// A key cannot be changed in place, so this maps copies, and lists each that changed.
fn changed_keys<'a>(
    keys: impl Iterator<Item = &'a dyn PartialReflect>,
    mapper: &mut Mapper,
) -> Vec<(Key, Key)> {
    let copy = |key: &dyn PartialReflect| Some(key.reflect_clone().ok()?.into_partial_reflect());
    let changed = keys.filter_map(|key| {
        let mut new = copy(key)?;
        let changed = mapper.changes(|mapper| map_reflected(&mut *new, mapper));
        Some((changed.then(|| copy(key))??, new))
    });
    changed.collect()
}

/// Whether reflection can find an `Entity` in a value of this type.
pub(crate) fn may_refer(info: &'static TypeInfo) -> bool {
    let mut seen = HashSet::new();
    let mut pending = vec![Some(info)];
    while let Some(next) = pending.pop() {
        // A type that does not describe itself may hold anything.
        let Some(info) = next.filter(|info| info.type_id() != TypeId::of::<Entity>()) else {
            return true;
        };
        if !seen.insert(info.type_id()) {
            continue;
        }
        match info {
            TypeInfo::Struct(it) => pending.extend(it.iter().map(NamedField::type_info)),
            TypeInfo::TupleStruct(it) => pending.extend(it.iter().map(UnnamedField::type_info)),
            TypeInfo::Tuple(it) => pending.extend(it.iter().map(UnnamedField::type_info)),
            TypeInfo::List(it) => pending.push(it.item_info()),
            TypeInfo::Array(it) => pending.push(it.item_info()),
            TypeInfo::Map(it) => pending.extend([it.key_info(), it.value_info()]),
            TypeInfo::Set(_) => return true,
            TypeInfo::Enum(it) => it.iter().for_each(|variant| match variant {
                VariantInfo::Struct(it) => pending.extend(it.iter().map(NamedField::type_info)),
                VariantInfo::Tuple(it) => pending.extend(it.iter().map(UnnamedField::type_info)),
                VariantInfo::Unit(_) => {}
            }),
            TypeInfo::Opaque(_) => {}
        }
    }
    false
}
