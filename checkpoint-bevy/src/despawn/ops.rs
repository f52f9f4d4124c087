//! Copies, moves and edits a component whose type is known only at run time.
//!
//! There are two ways to reach such a type: functions that were compiled for it when the game named
//! it in a registration, and Bevy's reflection. The first is used where there are both.

use std::any::Any;

use bevy_ecs::component::ComponentMutability;
use bevy_ecs::lifecycle::ComponentHook;
use bevy_ecs::prelude::*;
use bevy_ecs::reflect::ReflectFromWorld;
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{Reflect, ReflectFromPtr, ReflectFromReflect, TypeRegistration};
use checkpoint_core::engine::Codec;

use super::references::{Mapper, map_reflected, map_saved_fields, may_refer};
use crate::common::writable::{Access, Writable, unfiltered};

/// A component that is on no entity.
pub(crate) type Value = Box<dyn Any + Send + Sync>;

type CopyFn = fn(&dyn Any) -> Option<Value>;
type MapFn = fn(&mut dyn Any, &mut Mapper);

/// The functions that were compiled for one type.
#[derive(Clone, Copy)]
pub(crate) struct TypedOps {
    get: for<'a> fn(EntityRef<'a>) -> Option<&'a dyn Any>,
    take: fn(&mut EntityWorldMut) -> Option<Value>,
    insert: fn(&mut EntityWorldMut, Value),
    /// By `Clone`.
    pub clone: Option<CopyFn>,
    /// By its codec, which fails if an untagged field is not `Clone`.
    duplicate: Option<CopyFn>,
    /// Maps the `#[entities]` fields.
    map_marked: MapFn,
    /// Maps the tagged fields, if there is an `Entity` among them.
    map_saved: Option<MapFn>,
    map_all: Option<fn(&ValueOps, &mut World, &mut Mapper)>,
    pub on_despawn: Option<ComponentHook>,
}

impl TypedOps {
    /// The functions that need no trait.
    pub fn of<C: Component>() -> Self {
        Self {
            get: |entity| Some(entity.get::<C>()?),
            take: |entity| Some(Box::new(entity.take::<C>()?)),
            insert: |entity, value| _ = entity.insert(unbox::<C>(value)),
            clone: None,
            duplicate: None,
            map_marked: |value, mapper| {
                if let Some(value) = value.downcast_mut() {
                    C::map_entities(value, mapper);
                }
            },
            map_saved: None,
            map_all: None,
            on_despawn: C::on_despawn(),
        }
    }

    /// For a type that can only be moved, and whose value is kept in another form meanwhile.
    #[cfg(feature = "audio")]
    pub fn moving(
        take: fn(&mut EntityWorldMut) -> Option<Value>,
        insert: fn(&mut EntityWorldMut, Value),
    ) -> Self {
        Self { get: |_| None, take, insert, ..Self::of::<Name>() }
    }

    pub fn add_clone<C: Writable + Clone>(&mut self) {
        self.clone = Some(|value| Some(Box::new(value.downcast_ref::<C>()?.clone())));
        self.map_all = Some(map_all::<C>);
    }

    pub fn add_codec<C: Writable, K: Codec<C>>(&mut self) {
        self.duplicate = Some(|value| Some(Box::new(K::duplicate(value.downcast_ref()?)?)));
        self.map_all = Some(map_all::<C>);
        if K::shape().may_contain::<Entity>() {
            self.map_saved = Some(|value, mapper| {
                if let Some(value) = value.downcast_mut() {
                    map_saved_fields::<C, K>(value, mapper);
                }
            });
        }
    }
}

const SAME_TYPE: &str = "a value is only ever given to the functions of its own type";

pub(crate) fn unbox<C: Any>(value: Value) -> C {
    *value.downcast().expect(SAME_TYPE)
}

/// What the type registry has for one type.
#[derive(Clone)]
pub(crate) struct ReflectOps {
    from_ptr: ReflectFromPtr,
    /// `None` unless a value can be inserted through it.
    component: Option<ReflectComponent>,
    /// A second way to copy, which resets the fields that reflection ignores.
    lossy_copy: Option<ReflectFromReflect>,
    default: Option<ReflectDefault>,
    may_refer: bool,
    registry: AppTypeRegistry,
}

impl ReflectOps {
    /// `is_cache` allows a copy to lose the ignored fields, as the engine's own types expect.
    pub fn new(it: &TypeRegistration, registry: &AppTypeRegistry, is_cache: bool) -> Option<Self> {
        let can_build = it.contains::<ReflectFromReflect>()
            || it.contains::<ReflectDefault>()
            || it.contains::<ReflectFromWorld>();
        Some(Self {
            from_ptr: it.data::<ReflectFromPtr>()?.clone(),
            component: it.data::<ReflectComponent>().filter(|_| can_build).cloned(),
            lossy_copy: it.data::<ReflectFromReflect>().filter(|_| is_cache).cloned(),
            default: it.data::<ReflectDefault>().cloned(),
            may_refer: may_refer(it.type_info()),
            registry: registry.clone(),
        })
    }

    fn copy(&self, value: &dyn Reflect) -> Option<Box<dyn Reflect>> {
        let lossy = || self.lossy_copy.as_ref()?.from_reflect(value);
        value.reflect_clone().ok().or_else(lossy)
    }
}

/// Both ways to reach one type, of which either may be missing.
#[derive(Clone, Default)]
pub(crate) struct ValueOps {
    pub typed: Option<TypedOps>,
    pub reflected: Option<ReflectOps>,
    pub mutable: bool,
}

impl ValueOps {
    fn reflect_component(&self) -> Option<(&ReflectOps, &ReflectComponent)> {
        let reflected = self.reflected.as_ref()?;
        Some((reflected, reflected.component.as_ref()?))
    }

    /// Whether a value can be taken off an entity, and put on another.
    pub fn can_move(&self) -> bool {
        self.typed.is_some() || self.reflect_component().is_some()
    }

    pub fn copy_from(&self, entity: EntityRef) -> Option<Value> {
        match &self.typed {
            Some(typed) => self.copy((typed.get)(entity)?),
            None => self.copy(self.reflect_component()?.1.reflect(entity)?),
        }
    }

    pub fn copy(&self, value: &dyn Any) -> Option<Value> {
        let mut typed =
            self.typed.iter().flat_map(|typed| [typed.clone, typed.duplicate]).flatten();
        typed.find_map(|copy| copy(value)).or_else(|| {
            let reflected = self.reflected.as_ref()?;
            Some(reflected.copy(reflected.from_ptr.as_reflect(value)?)?)
        })
    }

    pub fn default_value(&self) -> Option<Value> {
        Some(self.reflect_component()?.0.default.as_ref()?.default())
    }

    pub fn take_from(&self, entity: &mut EntityWorldMut) -> Option<Value> {
        match &self.typed {
            Some(typed) => (typed.take)(entity),
            None => Some(self.reflect_component()?.1.take(entity)?),
        }
    }

    pub fn insert(&self, entity: &mut EntityWorldMut, value: Value) {
        if let Some(typed) = &self.typed {
            return (typed.insert)(entity, value);
        }
        let (reflected, component) = self.reflect_component().expect(SAME_TYPE);
        let value = reflected.from_ptr.box_as_reflect(value).expect(SAME_TYPE);
        component.insert(entity, &*value, &reflected.registry.read());
        // That built a new value from the reflected fields. This one has the ignored ones too.
        if self.mutable
            && entity.is_spawned()
            && let Some(mut inserted) = component.reflect_mut(entity.as_mutable())
        {
            inserted.set(value).expect(SAME_TYPE);
        }
    }

    /// Maps every id that can be found in `value`. A value that is kept in another form has none.
    pub fn map_entities(&self, value: &mut dyn Any, mapper: &mut Mapper) {
        if let Some(typed) = &self.typed {
            (typed.map_marked)(value, mapper);
        }
        if let Some(reflected) = &self.reflected
            && let Some(value) = reflected.from_ptr.as_reflect_mut(value)
        {
            if let Some(component) = reflected.component.as_ref().filter(|_| self.typed.is_none()) {
                component.map_entities(value, mapper);
            }
            if reflected.may_refer {
                map_reflected(value, mapper);
            }
        }
        // Last, since it runs the type's restore hooks if it still finds something to change.
        if let Some(map_saved) = self.typed.and_then(|typed| typed.map_saved) {
            map_saved(value, mapper);
        }
    }

    /// The same where the type is known. For most types it compiles to next to nothing.
    #[inline]
    pub fn map_typed<C: Component>(&self, value: &mut C, mapper: &mut Mapper) {
        if self.has_unmarked_ids() {
            self.map_entities(value, mapper);
        } else {
            C::map_entities(value, mapper);
        }
    }

    /// Lists the ids in `value`, in the order in which they are found. Some may be there twice.
    pub fn entities_in(&self, value: &mut dyn Any) -> Vec<Entity> {
        let mut found = Vec::new();
        let mut note = |entity| {
            found.push(entity);
            entity
        };
        self.map_entities(value, &mut Mapper::new(&mut note));
        found
    }

    /// Whether a value may have ids that are not marked `#[entities]`.
    #[inline]
    fn has_unmarked_ids(&self) -> bool {
        self.reflected.as_ref().is_some_and(|reflected| reflected.may_refer)
            || self.typed.is_some_and(|typed| typed.map_saved.is_some())
    }

    /// Maps the ids in every value in the world. `holders` lists the entities that have one.
    pub fn map_all(
        &self,
        world: &mut World,
        holders: impl FnOnce(&World) -> Vec<Entity>,
        mapper: &mut Mapper,
    ) {
        if let Some(map_all) = self.typed.and_then(|typed| typed.map_all) {
            return map_all(self, world, mapper);
        }
        let Some(reflected) = self.reflected.as_ref().filter(|ops| ops.may_refer) else { return };
        for entity in holders(world) {
            if self.mutable {
                if let Ok(mut value) = world.get_reflect_mut(entity, reflected.from_ptr.type_id())
                    && mapper.changes(|mapper| {
                        self.map_entities(value.bypass_change_detection(), mapper)
                    })
                {
                    value.set_changed();
                }
            } else if let Ok(mut entity) = world.get_entity_mut(entity)
                && let Some(mut copy) = self.copy_from(entity.as_readonly())
                && mapper.changes(|mapper| self.map_entities(&mut *copy, mapper))
            {
                self.insert(&mut entity, copy);
            }
        }
    }
}

fn map_all<C: Writable>(ops: &ValueOps, world: &mut World, mapper: &mut Mapper) {
    let mut map = |value: &mut C| mapper.changes(|mapper| ops.map_typed(value, mapper));
    if C::Mutability::MUTABLE {
        return C::Mutability::edit_all(world, map);
    }
    // Even a look at an immutable value through `&mut` runs its hooks, so a copy goes first.
    let mut values = unfiltered::<(Entity, &C), ()>(world);
    let mut may_change = |value: &C| ops.copy(value).is_none_or(|copy| map(&mut unbox(copy)));
    let affected = values.iter(world).filter(|(_, value)| may_change(value));
    for entity in affected.map(|(entity, _)| entity).collect::<Vec<_>>() {
        let _ = world.modify_component(entity, &mut map);
    }
}
